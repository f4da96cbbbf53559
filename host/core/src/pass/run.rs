//! A whole pass: prepare, decide, write, and start over on a conflict.

use super::execute::{Executed, end_with_failure, execute};
use super::prepare::{Adopted, PrepareError};
use super::{Clock, Decision, Memory, Pass, PassResult, Report};
use crate::model::{Event, Hook, Inputs, Key, Writer};
use crate::planner::name_some;

const ATTEMPTS: u32 = 10;

impl Pass {
    /// Runs one pass for the parent, or returns `None` if there is no such parent.
    ///
    /// `drain_invalidations` marks as stale, in the memory, the keys that the watches have reported
    /// since the pass began, and says whether there were any.
    pub fn run(
        &self,
        key: &Key,
        writer: &dyn Writer,
        clock: &dyn Clock,
        memory: &mut Memory,
        drain_invalidations: &dyn Fn(&mut Memory) -> bool,
    ) -> Option<Report> {
        let (mut written, mut adopted, mut events) = (vec![], Adopted::default(), vec![]);
        let mut attempt = 0;
        let (decision, executed) = loop {
            let known = adopted.all.len() + memory.name_conflicts.len();
            let prepared = self.prepare(key, writer, memory, &mut adopted);
            // Learning whose an object is, is progress, and a parent may have thousands to learn of.
            attempt += u32::from(adopted.all.len() + memory.name_conflicts.len() <= known);
            let last = attempt >= ATTEMPTS;
            let inputs = self.inputs(key, clock, memory)?;
            let (decision, mut executed) = match prepared {
                Ok(()) => {
                    let decision = self.decide(inputs, memory);
                    memory.calls.keep_answers(&self.context, &decision);
                    // The cache may have shown the guest an object that has turned out to be stale.
                    if drain_invalidations(memory) {
                        let result = PassResult::Blocked("its objects keep changing".into());
                        let executed = Executed { stale: true, ..Executed::default() };
                        (Decision::new(decision.inputs, result), executed)
                    } else {
                        let executed = execute(self, writer, clock, &decision, memory, last);
                        (decision, executed)
                    }
                }
                Err(PrepareError::Blocked(why)) => {
                    (Decision::new(inputs, PassResult::Blocked(why)), Executed::default())
                }
                Err(PrepareError::Failed(failure)) => {
                    let decision = Decision::new(inputs, PassResult::Skipped);
                    let executed =
                        end_with_failure(self, writer, clock, &decision, memory, *failure);
                    (decision, executed)
                }
            };
            written.append(&mut executed.written);
            if executed.complete {
                if decision.result.writes() && decision.hook == Hook::Reconcile {
                    memory.planned_by = Some(self.context.revision.clone());
                }
                events.extend(decision.plan.events.iter().filter(|event| !event.warning).cloned());
            }
            if last || !executed.stale {
                break (decision, executed);
            }
        };
        events.extend(name_some(&adopted.inherited).map(|names| {
            Event::normal("Inherited", format!("an earlier parent of this name left {names}"))
        }));
        Some(self.report(decision, Executed { written, ..executed }, adopted.all, events, memory))
    }

    pub(super) fn inputs(
        &self,
        key: &Key,
        clock: &dyn Clock,
        memory: &mut Memory,
    ) -> Option<Inputs> {
        let parent = self.reader.parent(key)?;
        if memory.invalid.take_if(|spec_hash| *spec_hash != parent.meta.spec_hash).is_some() {
            memory.failures.clear();
        }
        Some(Inputs {
            parent,
            now_unix_ms: clock.now_unix_ms(),
            seed: clock.seed(),
            failures: memory.failures.clone(),
            action_results: memory.calls.action_results.clone(),
        })
    }
}
