//! Against a real API server, with no rights beyond those of the shipped manifests.

mod api;
mod cloud;
mod lifecycle;
mod manifests;
mod plan;
mod replicas;
mod site;
