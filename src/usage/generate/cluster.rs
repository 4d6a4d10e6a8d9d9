//! An imaginary cluster. Everything in it is a function of the seed and the hour.

use fastrand::Rng;

use super::recipe::Recipe;
use crate::base::ids::Digest;
use crate::tables::reports::ReportType;

pub const GIB: u64 = 1 << 30;

const PLATFORM: [&str; 5] = [
    "openshift-monitoring",
    "openshift-ingress",
    "openshift-dns",
    "openshift-etcd",
    "kube-system",
];
const TEAMS: [&str; 8] = [
    "payments",
    "storefront",
    "search",
    "analytics",
    "identity",
    "shipping",
    "media",
    "research",
];
const STAGES: [&str; 3] = ["prod", "staging", "dev"];
const SERVICES: [&str; 8] = [
    "api",
    "web",
    "worker",
    "cache",
    "gateway",
    "indexer",
    "scheduler",
    "database",
];

pub struct SyntheticCluster {
    seed: u64,
    pods: usize,
    pub legacy: bool,
    pub nodes: Vec<SyntheticNode>,
    pub namespaces: Vec<SyntheticNamespace>,
}

pub struct SyntheticNode {
    pub name: String,
    pub resource_id: String,
    pub role: &'static str,
    pub cores: u64,
    pub memory: u64,
    pub has_gpu: bool,
}

pub struct SyntheticNamespace {
    pub name: String,
    pub team: &'static str,
    pub stage: &'static str,
}

impl SyntheticNamespace {
    /// Every fourth of the first namespaces belongs to the platform, and the others to teams.
    fn numbered(index: usize) -> Self {
        if index % 4 == 3
            && let Some(&name) = PLATFORM.get(index / 4)
        {
            return Self {
                name: name.to_owned(),
                team: "platform",
                stage: "prod",
            };
        }
        let team = TEAMS[index % TEAMS.len()];
        let stage = STAGES[index % STAGES.len()];
        let name = match index / (TEAMS.len() * STAGES.len()) {
            0 => format!("{team}-{stage}"),
            round => format!("{team}-{stage}-{round}"),
        };
        Self { name, team, stage }
    }
}

pub struct SyntheticPod<'a> {
    pub name: String,
    pub app: String,
    pub labels: String,
    pub node: &'a SyntheticNode,
    pub namespace: &'a SyntheticNamespace,
    pub millicores: u64,
    pub memory: u64,
    pub has_limits: bool,
    /// The part of its request that it tends to use.
    pub utilisation: f64,
}

impl SyntheticCluster {
    pub fn new(recipe: &Recipe) -> Self {
        let pods = recipe.pods as usize;
        let mut cluster = Self {
            seed: recipe.seed,
            pods,
            legacy: recipe.legacy,
            nodes: Vec::new(),
            namespaces: Vec::new(),
        };
        let pods_per_node = u64::from(recipe.pods.div_ceil(recipe.nodes));
        for index in 0..recipe.nodes as usize {
            let mut random = cluster.random("node", index, 0);
            let cores = (pods_per_node / 3).next_power_of_two().max(4) << random.u8(0..2);
            cluster.nodes.push(SyntheticNode {
                name: format!(
                    "ip-10-{}-{}-{}.ec2.internal",
                    index / 250,
                    index % 250,
                    random.u8(4..)
                ),
                resource_id: format!("i-0{:016x}", random.u64(..)),
                role: if index < 3 && index < recipe.nodes as usize / 4 {
                    "master"
                } else {
                    "worker"
                },
                cores,
                memory: cores * 4 * GIB - random.u64(50_000..90_000) * 4096,
                has_gpu: index % 16 == (recipe.nodes as usize - 1) % 16,
            });
        }
        for index in 0..(pods / 40).max(12).min(pods) {
            cluster.namespaces.push(SyntheticNamespace::numbered(index));
        }
        cluster
    }

    /// A random generator for one subject.
    ///
    /// The same numbers for the same subject, whatever else is generated.
    pub fn random(&self, subject: &str, index: usize, time: i64) -> Rng {
        let numbers = [self.seed, index as u64, time as u64, Digest::of(subject).0 as u64];
        Rng::with_seed(Digest::of(numbers.map(u64::to_le_bytes).as_flattened()).0 as u64)
    }

    pub fn gpu_nodes(&self) -> impl Iterator<Item = &SyntheticNode> {
        self.nodes.iter().filter(|node| node.has_gpu)
    }

    pub fn rows_per_hour(&self, report: ReportType) -> usize {
        match report {
            ReportType::PodUsage => self.pods,
            ReportType::StorageUsage => self.pods.div_ceil(10),
            ReportType::NodeLabels => self.nodes.len(),
            ReportType::NamespaceLabels => self.namespaces.len(),
            ReportType::VmUsage => self.pods.div_ceil(100),
            ReportType::GpuUsage => self.gpu_nodes().count(),
        }
    }

    /// The pod that fills a place in an hour. One deployment in twenty replaces its pods every few hours.
    pub fn pod(&self, place: usize, hour: i64) -> SyntheticPod<'_> {
        let deployment = place / 5;
        let mut of_deployment = self.random("deployment", deployment, 0);
        let lifetime = if deployment % 20 == 3 {
            of_deployment.i64(3..12)
        } else {
            of_deployment.i64(200..2000)
        };
        let generation = if self.is_vm(place) {
            0
        } else {
            (hour + of_deployment.i64(0..lifetime)) / lifetime
        };
        let mut random = self.random("pod", place, generation);
        let namespace = &self.namespaces[deployment % self.namespaces.len()];
        let service = SERVICES[of_deployment.usize(..SERVICES.len())];
        let app = format!("{service}-{deployment}");
        let template = format!(
            "{:010x}",
            self.random("template", deployment, generation).u64(..1 << 40)
        );
        let suffix: String = (0..5).map(|_| random.digit(36)).collect();
        let mut labels = format!(
            "label_app:{app}|label_environment:{}|label_pod_template_hash:{template}|label_team:{}|label_version:v1.{}.{}",
            namespace.stage,
            namespace.team,
            of_deployment.u8(..30),
            generation % 10,
        );
        let mut name = format!("{app}-{template}-{suffix}");
        if self.is_vm(place) {
            labels += &format!("|label_vm_kubevirt_io_name:vm-{app}");
            name = format!("virt-launcher-vm-{app}-{suffix}");
        }
        let millicores = [25, 50, 100, 100, 250, 500][of_deployment.usize(..6)];
        SyntheticPod {
            name,
            app,
            labels,
            node: &self.nodes[random.usize(..self.nodes.len())],
            namespace,
            millicores,
            memory: (64 << 20) << of_deployment.u8(..5),
            has_limits: of_deployment.u8(..4) > 0,
            utilisation: 0.15 + of_deployment.f64(),
        }
    }

    fn is_vm(&self, place: usize) -> bool {
        !self.legacy && place.is_multiple_of(100)
    }
}
