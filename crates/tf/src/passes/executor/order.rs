//! Which of some nodes must wait for which, so that their effects keep their order.

use litemill_ir::{Graph, Node, Result, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::resources::{Access, Resource, Resources};
use crate::passes::attr;

const LANES: &str = "_parallel_execution_ids";

/// A node is named by its position.
pub struct Order {
    /// For each node, those that it must wait for, but for those that another of them waits for.
    pub waits: Vec<Vec<usize>>,
    /// The nodes that have an effect, and that none waits for.
    pub last: Vec<usize>,
}

impl Order {
    pub fn of(graph: &Graph, nodes: &[Node], resources: &Resources) -> Result<Order> {
        let lanes = nodes.iter().map(|&node| Lanes::of(graph, node)).collect::<Result<Vec<_>>>()?;
        let (mut open, mut conflicts) = (Open::default(), Vec::<FxHashSet<usize>>::new());
        let (mut waits, mut is_last) = (Vec::new(), Vec::new());
        for (position, &node) in nodes.iter().enumerate() {
            let access = resources.access(graph, node);
            is_last.push(!matches!(&access, Access::Only(all) if all.is_empty()));
            let earlier = open.add(position, access, &lanes);
            let implied = earlier.iter().flat_map(|&other| conflicts[other].intersection(&earlier));
            let implied = FxHashSet::from_iter(implied.copied());
            let direct = waits.push_mut(Vec::from_iter(earlier.difference(&implied).copied()));
            direct.sort_unstable();
            direct.iter().for_each(|&other| is_last[other] = false);
            conflicts.push(earlier);
        }
        Ok(Order { waits, last: (0..nodes.len()).filter(|&position| is_last[position]).collect() })
    }
}

/// The nodes that a later one may have to wait for directly.
#[derive(Default)]
struct Open {
    /// Those that may touch anything.
    barriers: Vec<usize>,
    /// Those that read each resource, and those that write it.
    users: FxHashMap<Resource, [Vec<usize>; 2]>,
}

impl Open {
    /// Gives the nodes that conflict with a new one, and forgets those that the new one now stands for.
    fn add(&mut self, new: usize, access: Access, lanes: &[Lanes]) -> FxHashSet<usize> {
        let mut conflicts = FxHashSet::default();
        let mut meet = |nodes: &mut Vec<usize>, supersedes: bool| {
            conflicts.extend(nodes.iter().filter(|&&old| old != new && !lanes[old].is_beside(&lanes[new])));
            nodes.retain(|&old| !(supersedes && lanes[old].is_within(&lanes[new])));
        };
        match access {
            Access::Anything => {
                self.users.values_mut().flatten().chain([&mut self.barriers]).for_each(|nodes| meet(nodes, true));
                self.users.retain(|_, lists| lists.iter().any(|nodes| !nodes.is_empty()));
                self.users.shrink_to_fit();
                self.barriers.push(new);
            }
            Access::Only(all) => {
                for (resource, writes) in all {
                    let [readers, writers] = self.users.entry(resource).or_default();
                    meet(&mut self.barriers, false);
                    meet(writers, writes);
                    if writes {
                        meet(readers, true);
                    }
                    if writes { writers } else { readers }.push(new);
                }
            }
        }
        conflicts
    }
}

/// For each group of replicas or of parallel regions that a node is in, which of them it belongs to. The nodes of
/// different ones may talk to one another, so an edge between them could be a deadlock.
struct Lanes(Vec<(SmolStr, SmolStr)>);

impl Lanes {
    fn of(graph: &Graph, node: Node) -> Result<Lanes> {
        let Some(attr) = attr(graph, node, LANES) else { return Ok(Lanes(Vec::new())) };
        let text: SmolStr = attr.read(LANES).map_err(|error| error.at(&graph[node].loc))?;
        let lane = |item: &str| {
            let (group, member) = item.split_once(':')?;
            let is_valid = group.starts_with(['p', 'r']) && !member.is_empty() && !member.contains(':');
            is_valid.then(|| (group.into(), member.into()))
        };
        let lanes = text.split(',').filter(|item| !item.is_empty()).map(lane).collect::<Option<_>>();
        lanes
            .map(Lanes)
            .ok_or_else(|| error!("{LANES} must be like \"r0:1,p2:0\", not \"{text}\"").at(&graph[node].loc))
    }

    fn is_beside(&self, other: &Lanes) -> bool {
        self.0.iter().any(|(group, member)| other.0.iter().any(|(same, another)| group == same && member != another))
    }

    fn is_within(&self, other: &Lanes) -> bool {
        other.0.iter().all(|lane| self.0.contains(lane))
    }
}
