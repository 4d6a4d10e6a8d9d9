//! The made-up namespaces that hold what no project used.

/// The idle capacity of worker nodes.
pub const WORKER_UNALLOCATED: &str = "Worker unallocated";
/// The idle capacity of master and infra nodes.
pub const PLATFORM_UNALLOCATED: &str = "Platform unallocated";
/// The idle time of GPUs.
pub const GPU_UNALLOCATED: &str = "GPU unallocated";
/// The nodes' data transfer on a cloud bill.
pub const NETWORK_UNATTRIBUTED: &str = "Network unattributed";
/// The part of a billed disk that no claim takes.
pub const STORAGE_UNATTRIBUTED: &str = "Storage unattributed";
