//! The limits of the control groups that this process is in, in version 1 or 2.

use std::fs;
use std::path::{Path, PathBuf};

/// The directory of the process's group and of each ancestor that is mounted, since a limit on any of them counts.
#[derive(Clone, Debug, Default)]
pub struct ControlGroups {
    memory: Vec<PathBuf>,
    processors: Vec<PathBuf>,
}

impl ControlGroups {
    pub(crate) fn find() -> Self {
        let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
        Self::from_tables(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
    }

    fn from_tables(membership: &str, mounts: &str) -> Self {
        let [memory, processors] = ["memory", "cpu"].map(|controller| {
            // A controller belongs to version 2, whose line names none, unless a hierarchy of version 1 has it.
            let found = directories(membership, mounts, controller).or_else(|| directories(membership, mounts, ""));
            found.unwrap_or_default()
        });
        Self { memory, processors }
    }

    pub(crate) fn memory_limit(&self) -> Option<usize> {
        let limit = |group: &PathBuf| read(group, "memory.max").or_else(|| read(group, "memory.limit_in_bytes"));
        self.memory.iter().filter_map(|group| limit(group)?.trim().parse().ok()).min()
    }

    /// The quota, rounded up. An unlimited one is `max` or `-1`, neither of which parses.
    pub(crate) fn processor_limit(&self) -> Option<usize> {
        let limit = |group: &PathBuf| {
            let separate = || Some(read(group, "cpu.cfs_quota_us")? + &read(group, "cpu.cfs_period_us")?);
            let text = read(group, "cpu.max").or_else(separate)?;
            let mut numbers = text.split_whitespace().map(|word| word.parse::<usize>().ok().filter(|&n| n > 0));
            Some(numbers.next()??.div_ceil(numbers.next()??))
        };
        self.processors.iter().filter_map(limit).min()
    }
}

fn read(group: &Path, file: &str) -> Option<String> {
    fs::read_to_string(group.join(file)).ok()
}

/// A line of `membership` is `id:controllers:path`. `proc_pid_mountinfo(5)` describes those of `mounts`.
fn directories(membership: &str, mounts: &str, controller: &str) -> Option<Vec<PathBuf>> {
    let has_it = |list: &str| list.split(',').any(|name| name == controller);
    let mut groups = membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let group = Path::new(groups.find(|group| has_it(group.0))?.1);
    let candidates = mounts.lines().filter_map(|line| {
        let (place, source) = line.split_once(" - ")?;
        let is_hierarchy = match source.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => controller.is_empty(),
            ["cgroup", _, options] => has_it(options),
            _ => false,
        };
        let mut fields = place.split(' ').skip(3).filter(|_| is_hierarchy).map(unescape);
        let (root, mount_point) = (fields.next()?, fields.next()?);
        Some((group.strip_prefix(root).ok(), mount_point))
    });
    // In a container the group may have a path that no mount shows. The mount point is then the group itself.
    let (inside, mount_point) = candidates.max_by_key(|candidate| candidate.0.map(|path| path.as_os_str().len()))?;
    Some(inside.unwrap_or("".as_ref()).ancestors().map(|ancestor| mount_point.join(ancestor)).collect())
}

fn unescape(field: &str) -> PathBuf {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` in `mounts` stands for the directory that has the files.
    fn limits(membership: &str, mounts: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let directory = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{content}\n")).unwrap();
        }
        let groups = ControlGroups::from_tables(membership, &mounts.replace('@', directory.path().to_str().unwrap()));
        (groups.memory_limit(), groups.processor_limit())
    }

    #[test]
    fn version_2_takes_the_lowest_limit_of_any_ancestor() {
        let mounts = "20 1 8:1 / / rw - ext4 /dev/a rw\n30 20 0:26 / @/my\\040groups rw shared:4 - cgroup2 none rw\n";
        let files = [
            ("my groups/a/memory.max", "1000"),
            ("my groups/a/b/memory.max", "max"),
            ("my groups/a/cpu.max", "max 100000"),
            ("my groups/a/b/cpu.max", "150000 100000"),
        ];
        assert_eq!(limits("0::/a/b\n", mounts, &files), (Some(1000), Some(2)));
        assert_eq!(limits("0::/other\n", mounts, &files), (None, None));
    }

    #[test]
    fn version_1_in_a_container_whose_mounts_start_at_its_group() {
        let mounts = "40 36 0:36 /docker/1 @/m ro - cgroup cgroup rw,memory\n\
                      41 36 0:37 /docker/1 @/c ro - cgroup cgroup rw,cpuacct,cpu\n\
                      42 36 0:38 / @/unified ro - cgroup2 cgroup2 rw\n";
        let files = [
            ("m/memory.limit_in_bytes", "3000"),
            ("m/job/memory.limit_in_bytes", "2000"),
            ("c/cpu.cfs_quota_us", "50000"),
            ("c/cpu.cfs_period_us", "100000"),
        ];
        let membership = "5:memory:/docker/1/job\n4:cpu,cpuacct:/elsewhere\n0::/\n";
        assert_eq!(limits(membership, mounts, &files), (Some(2000), Some(1)));
    }
}
