//! How much memory the process may use when `--memory` does not say.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;

/// The least of the machine's memory and the limits of the process's control groups, which are its container's.
/// `None` on a system that has neither in Linux's files.
pub fn of_this_process() -> Option<ByteSize> {
    least_limit(|path| std::fs::read_to_string(path).ok())
}

fn least_limit(read: impl Fn(&Path) -> Option<String>) -> Option<ByteSize> {
    let groups = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    let mut limits = Vec::new();
    for file in limit_files(&groups) {
        // A group without a limit says "max".
        limits.extend(read(&file).and_then(|text| text.trim().parse().ok().map(ByteSize)));
    }
    limits.extend(read(Path::new("/proc/meminfo")).and_then(|text| installed_memory(&text)));
    limits.into_iter().min()
}

/// The files of the process's own group and of each one above it, under version 1 or 2 of control groups.
fn limit_files(groups: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for line in groups.lines() {
        let (root, name, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            files.push(Path::new(root).join(folder).join(name));
        }
    }
    files
}

fn installed_memory(meminfo: &str) -> Option<ByteSize> {
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    let kibibytes = total.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(ByteSize::kib(kibibytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_among(files: &[(&str, &str)]) -> Option<ByteSize> {
        least_limit(|path| {
            let (_, content) = files.iter().find(|(name, _)| Path::new(name) == path)?;
            Some((*content).to_owned())
        })
    }

    #[test]
    fn the_tightest_limit_counts_under_either_version() {
        let machine = ("/proc/meminfo", "MemTotal:        4194304 kB\nMemFree: 1 kB\n");
        let nested = [
            machine,
            ("/proc/self/cgroup", "0::/pods/ours\n"),
            ("/sys/fs/cgroup/pods/ours/memory.max", "max\n"),
            ("/sys/fs/cgroup/pods/memory.max", "1073741824\n"),
        ];
        assert_eq!(limit_among(&nested), Some(ByteSize::gib(1)));
        // Inside a container, the root of what is mounted is its own group.
        let first_version = [
            machine,
            ("/proc/self/cgroup", "5:cpu:/docker/a\n4:memory:/docker/a\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"),
        ];
        assert_eq!(limit_among(&first_version), Some(ByteSize::mib(512)));
        assert_eq!(limit_among(&[machine]), Some(ByteSize::gib(4)));
        assert_eq!(limit_among(&[]), None);
    }
}
