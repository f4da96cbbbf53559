//! The actions of a pass, kept until the plan has reached their place.

use kubegraft_sdk::Json;
use kubegraft_sdk::prelude::*;

use super::survey::Server;
use crate::parent::AerospikeCluster;
use crate::server::calls::Order;

type Entry = Box<dyn FnOnce(&mut Plan)>;

#[derive(Default)]
pub struct Orders(Vec<Entry>);

impl Orders {
    /// An action whose failure stops the orders after it.
    pub fn give<T: Json>(&mut self, action: Action<Order<T>>, to: &Server, with: T) {
        let (target, order) = address(to, with);
        self.0.push(Box::new(move |plan| _ = plan.act(&action, target, &order)));
    }

    /// An action whose failure stops nothing.
    pub fn try_to<T: Json>(&mut self, action: Action<Order<T>>, to: &Server, with: T) {
        let (target, order) = address(to, with);
        self.0.push(Box::new(move |plan| _ = plan.act(&action, target, &order).independent()));
    }

    /// Sets or removes an annotation of the parent, in its place among the actions.
    pub fn note(&mut self, parent: &AerospikeCluster, key: &str, value: Option<&str>) {
        if parent.annotation(key) != value {
            let patch = json!({ "metadata": { "annotations": { key: value } } });
            let target = parent.target();
            self.0.push(Box::new(move |plan| _ = plan.patch(target, patch)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn send(&mut self, plan: &mut Plan) {
        self.0.drain(..).for_each(|entry| entry(plan));
    }
}

fn address<T>(server: &Server, with: T) -> (CallTarget, Order<T>) {
    let (node, cluster_key) = (server.node.id.clone(), server.node.cluster_key.clone());
    (CallTarget::pod(&server.name), Order { login: server.login.clone(), node, cluster_key, with })
}
