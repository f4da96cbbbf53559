//! The Services inside the cluster, and the ArangoMember that owns each member's Service.

use k8s::api::core::v1::Service;
use kubegraft_sdk::prelude::*;

use crate::api::ArangoMember;
use crate::container::{EXPORTER, EXPORTER_PORT, PORT, SERVER};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::member::Member;
use crate::observed::Observed;
use crate::{metadata, report};

pub fn exporter_name(deployment: &Deployment) -> String {
    format!("{}-exporter", deployment.name())
}

pub fn service(deployment: &Deployment, group: Option<Group>) -> Value {
    json!({
        "metadata": deployment.metadata(group),
        "spec": {
            "type": "ClusterIP",
            "selector": deployment.selector(group),
            "ports": [{ "name": SERVER, "protocol": "TCP", "port": PORT, "targetPort": SERVER }],
        },
    })
}

pub fn plan(
    deployment: &Deployment,
    members: &[Member],
    observed: &Observed,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let spec = &deployment.spec;
    let children = pass.children::<Service>()?;
    let child = |name: &str| children.iter().find(|service| service.name() == name);

    let mut headless = service(deployment, None);
    headless["spec"]["clusterIP"] = "None".into();
    headless["spec"]["publishNotReadyAddresses"] = true.into();
    plan.child::<Service>(&deployment.headless_name(), headless).independent();
    let clients = service(deployment, Some(spec.serving_group()));
    plan.child::<Service>(deployment.name(), clients).independent();
    if spec.metrics.enabled {
        let mut exporter = service(deployment, None);
        let target = if spec.exporter_image().is_some() { EXPORTER } else { SERVER };
        exporter["spec"]["clusterIP"] = "None".into();
        exporter["spec"]["ports"] = json!([{ "name": EXPORTER, "protocol": "TCP", "port": EXPORTER_PORT, "targetPort": target }]);
        plan.child::<Service>(&exporter_name(deployment), exporter).independent();
    }

    for member in members {
        let name = deployment.member_name(member);
        let object = json!({
            "metadata": deployment.metadata(Some(member.group)),
            "spec": { "group": member.group.number(), "id": member.id, "deploymentUID": deployment.parent.uid() },
        });
        plan.child::<ArangoMember>(&name, object).independent();
        // One that kube-arangodb made for this member serves as it is.
        if child(&name).is_none()
            && let Some(live) = pass.get::<Service>(&name)?.filter(belongs_to_member)
        {
            metadata::follow(deployment, Some(member.group), BTreeMap::new(), &live, plan);
            continue;
        }
        let mut own = service(deployment, Some(member.group));
        own["spec"]["selector"] = json!(deployment.member_selector(member));
        own["spec"]["publishNotReadyAddresses"] = true.into();
        plan.child::<Service>(&name, own).owned_by(Target::of::<ArangoMember>(&name)).independent();
    }
    explain_deleted_members(deployment, members, observed, pass, plan)
}

/// Someone who deletes an ArangoMember may expect its member to go.
fn explain_deleted_members(
    deployment: &Deployment,
    members: &[Member],
    observed: &Observed,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    let records = pass.children::<ArangoMember>()?;
    let running = members.iter().filter(|member| {
        member.initialized && observed.pods_of(member).iter().any(|pod| observed.is_child(pod))
    });
    let names = running.map(|member| deployment.member_name(member));
    let missing = names.filter(|name| records.iter().all(|record| record.name() != name));
    if let Some(names) = report::listed(missing) {
        let message = format!(
            "ArangoMember {names} is made again, because deleting one removes no member. To \
             remove one, lower its group's count"
        );
        plan.event("MemberRestored", message);
    }
    Ok(())
}

fn belongs_to_member(service: &Service) -> bool {
    let mut owners = service.metadata.owner_references.iter().flatten();
    owners.any(|owner| owner.kind == "ArangoMember" && owner.name == service.name())
}
