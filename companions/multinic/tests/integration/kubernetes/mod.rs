//! Against a real API server, with no rights beyond those of the shipped manifests.

mod api;
mod cloud;
mod discovery;
mod lifecycle;
mod manifests;
mod outcomes;
mod ownership;
mod plan;
mod replicas;
mod site;
mod slots;
