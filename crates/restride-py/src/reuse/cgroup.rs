//! The limit on memory that Linux's control groups set, as in a container or a batch job.

use std::fs::read_to_string;
use std::path::Path;

/// The least limit of the process's groups and of those above them. The system's files lie under `root`.
pub fn limit(root: &Path) -> Option<u64> {
    let groups = read_to_string(root.join("proc/self/cgroup")).ok()?;
    groups.lines().filter_map(|line| limit_of_group(root, line)).min()
}

/// `line` has a number, the controllers and the group's path. Version 2 names no controllers.
fn limit_of_group(root: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
    let (mount, files) = match controllers {
        "" => ("sys/fs/cgroup", &["memory.max", "memory.high"][..]),
        _ if controllers.split(',').any(|name| name == "memory") => {
            ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..])
        }
        _ => return None,
    };
    // A container may have its own group at the top, and lack the folders of the path.
    let folders = Path::new(group.trim_start_matches('/')).ancestors();
    let paths = folders.flat_map(|it| files.iter().map(move |file| it.join(file)));
    paths.filter_map(|it| read_to_string(root.join(mount).join(it)).ok()?.trim().parse().ok()).min()
}
