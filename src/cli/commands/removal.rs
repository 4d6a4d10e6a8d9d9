//! What `forget` and `prune` print.

use serde::Serialize;

use crate::base::calendar::Month;
use crate::base::ids::Digest;
use crate::cli::output::{count, say};
use crate::lake::operations::Retracted;

#[derive(Default, Serialize)]
pub struct Removal {
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_from: Option<Month>,
    pub retracted: Vec<Retracted>,
    pub discarded_payloads: Vec<Digest>,
}

impl Removal {
    pub fn describe(&self) {
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        for retracted in &self.retracted {
            let rows = count(retracted.rows, "row");
            let days = count(retracted.days.len(), "day");
            let cluster = &retracted.registered.cluster_id;
            let org = &retracted.registered.source.org_id;
            say(format!(
                "{verb} {rows} on {days} from cluster {cluster} of organisation {org}"
            ));
        }
        for id in &self.discarded_payloads {
            say(format!("{verb} the kept payload {id}"));
        }
    }
}
