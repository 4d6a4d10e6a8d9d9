//! Shows a shared option only in the help of the commands where it does something. All accept it.

use clap::{Arg, Command};

const OF_EVERY_COMMAND: &[&str] = &["config", "log-format", "log-level"];
const TO_OPEN_THE_LAKE: &[&str] = &["lake", "org-id", "scratch", "ca-file", "s3-instance-credentials"];
const TO_WRITE_TABLES: &[&str] = &["no-summary", "postgres", "events-topic", "trino", "memory"];
const TRINO_LAYOUT: &[&str] = &["trino-catalog", "trino-schema-prefix", "trino-location"];

/// The long names of the shared options that a command uses. `path` is such as `bill import`.
fn used_by(path: &str) -> Vec<&'static str> {
    let mut used = OF_EVERY_COMMAND.to_vec();
    let writing = [TO_OPEN_THE_LAKE, TO_WRITE_TABLES, TRINO_LAYOUT].concat();
    match path {
        "demo" => used.extend([
            "lake",
            "org-id",
            "scratch",
            "effective-usage",
            "no-csv-archive",
            "compress-csv-archive",
            "no-summary",
        ]),
        "consume" | "serve" | "replay" | "retry" => {
            used.extend(writing);
            used.extend(["effective-usage", "no-csv-archive", "compress-csv-archive"]);
        }
        // These create the lake if there is none, or change or check its rule.
        "bill import" | "bill link" | "bill markup" | "labels set" | "labels reset" | "labels map"
        | "category set" | "cost-model set" | "rebuild" | "doctor" => {
            used.extend(writing);
            used.push("effective-usage");
        }
        "bill forget" | "verify" | "forget" | "prune" | "summarize" => used.extend(writing),
        "bill list" | "bill show" | "status" | "labels list" | "category list" | "cost-model list"
        | "cost-model show" | "report" => used.extend(TO_OPEN_THE_LAKE),
        "source add" | "source rename" => used.extend([&writing[..], &["effective-usage"]].concat()),
        "client add" | "grant add" => used.extend([TO_OPEN_THE_LAKE, &["effective-usage"]].concat()),
        "client list" | "client revoke" | "grant list" | "grant revoke" | "source list" => {
            used.extend(TO_OPEN_THE_LAKE)
        }
        "owners set" => used.extend([TO_OPEN_THE_LAKE, &["effective-usage"]].concat()),
        "owners show" | "history" => used.extend(TO_OPEN_THE_LAKE),
        "chargeback set" => used.extend([TO_OPEN_THE_LAKE, &["effective-usage"]].concat()),
        "chargeback show" | "month check" | "month close" | "month list" | "month diff" | "month reopen"
        | "statement" | "source remove" => used.extend(TO_OPEN_THE_LAKE),
        "explain" | "export" => used.extend(TO_OPEN_THE_LAKE),
        "ddl" => used.extend([TO_OPEN_THE_LAKE, TRINO_LAYOUT].concat()),
        "announce" => used.extend(["org-id", "ca-file"]),
        _ => {}
    }
    let idle: &[&str] = match path {
        "consume" => &["org-id"],
        "summarize" => &["no-summary"],
        "doctor" => &[
            "org-id",
            "no-summary",
            "memory",
            "trino-schema-prefix",
            "trino-location",
        ],
        _ => &[],
    };
    used.retain(|name| !idle.contains(name));
    used
}

pub fn hide_idle_options(program: Command) -> Command {
    let shared: Vec<Arg> = program
        .get_arguments()
        .filter(|option| option.is_global_set())
        .cloned()
        .collect();
    program.mut_subcommands(|command| with_shared_options(command, "", &shared))
}

/// Gives the command its own copy of each shared option, which clap then uses in place of the program's.
fn with_shared_options(command: Command, parent: &str, shared: &[Arg]) -> Command {
    let path = format!("{parent}{}", command.get_name());
    let used = used_by(&path);
    let copies = shared.iter().map(|option| {
        let is_used = option.get_long().is_some_and(|name| used.contains(&name));
        option.clone().hide(!is_used)
    });
    command
        .args(copies)
        .mut_subcommands(|child| with_shared_options(child, &format!("{path} "), shared))
}
