//! Against a real API server, as the service account of `deploy/rbac.yaml`.

mod deploy;
mod faults;
mod reading;
mod real_api;
