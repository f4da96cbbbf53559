//! Restarts and removals that the database confirms, and those that it does not.

use super::*;

fn cluster() -> World {
    running(json!({ "dbservers": { "count": 4 } }))
}

fn count(dbservers: usize) -> Value {
    json!({ "dbservers": { "count": dbservers } })
}

fn roll() -> Value {
    json!({ "dbservers": { "args": ["--x"] } })
}

#[test]
fn a_dbserver_is_cleaned_out_shut_down_and_removed_wherever_the_host_dies() {
    for dies_after in [None, Some(1)] {
        let mut world = cluster();
        let mut members = world.members("dbservers");
        let emptiest = members.remove(1);
        world.database().holdings(&emptiest).shards = 1;
        world.dies_after = dies_after;
        world.database().is_stalled = true;
        world.edit(count(3)).converge();
        assert_eq!(
            world.condition("UpToDate", "message"),
            format!("Moving all shards off {emptiest}")
        );
        assert_eq!(world.deleted, [""; 0]);

        world.database().is_stalled = false;
        world.converge();
        assert_eq!(world.database().sent(), ["clean-out", "shut-down", "remove-server"]);
        assert_eq!((world.members("dbservers"), world.all(CLAIM).len()), (members, 7));
        assert_eq!(world.condition("UpToDate", "status"), "True");
        assert_eq!(world.all("ArangoMember").len(), 9);
    }
}

#[test]
fn each_doubt_holds_restarts_and_removals_and_is_named() {
    type Doubt = fn(&mut Database, &[String]);
    let doubts: [(Doubt, &str); 8] = [
        (|db, all| db.unreachable = vec![all[1].clone()], "connection refused"),
        (|db, _| db.unreachable = vec!["db-agent".into()], "connection refused"),
        (|db, _| _ = db.answers.insert("health", json!({})), "its health is unknown"),
        (|db, _| _ = db.answers.insert("health", json!([1])), "not the JSON that was expected"),
        (
            |db, _| {
                let agent =
                    json!({ "leaderId": "", "commitIndex": 7, "configuration": { "id": "a" } });
                db.answers.insert("agent", agent);
            },
            "the agency has no leader",
        ),
        (
            |db, all| db.holdings(&all[1]).behind = Some("a/b/s1".into()),
            "not in sync with shard a/b/s1",
        ),
        (|db, all| db.holdings(&all[1]).has_job = true, "shards are being moved off"),
        (|db, _| db.shards.maintenance = true, "maintenance mode"),
    ];
    let mut world = cluster();
    let (members, pods) = (world.members("dbservers"), world.all("Pod"));
    let shards = world.database().shards.clone();
    for change in [count(3), roll()] {
        world.edit(count(4)).edit(change);
        for (doubt, why) in doubts {
            let mut database = world.database();
            (database.unreachable, database.answers) = Default::default();
            database.shards = shards.clone();
            doubt(&mut database, &members);
            drop(database);
            assert!(world.converge().requeue_after.is_some());
            let message = world.condition("UpToDate", "message");
            assert!(message.contains(why) && message.contains(APPROVAL), "{message}");
            assert_eq!((world.all("Pod"), world.database().sent()), (pods.clone(), vec![]));
        }
    }
}

#[test]
fn a_dbserver_stays_while_it_has_shards_that_cannot_move() {
    type Obstacle = fn(&mut Database, &str);
    let obstacles: [(Obstacle, &str); 3] = [
        (|db, _| db.shards.most_copies = (4, "a/b".into()), "collection a/b needs 4 DB-Servers"),
        (|db, it| db.holdings(it).is_cleaned_out = true, "but still has shards"),
        (
            |db, it| {
                db.holdings(it).failure = Some("no room".into());
                db.holdings(it).only_copy = Some("a/b/s1".into());
                db.answers.insert("clean-out", Value::Null);
            },
            "failed (no room), and it has the only copy of shard a/b/s1",
        ),
    ];
    for (obstacle, why) in obstacles {
        let mut world = cluster();
        let members = world.members("dbservers");
        obstacle(&mut world.database(), &members[3]);
        world.edit(count(3)).converge();
        let message = world.condition("RemovalHeld", "message");
        assert!(message.contains(why), "{message}");
        assert_eq!((world.members("dbservers"), world.deleted), (members, vec![]));
    }
}

#[test]
fn a_clean_out_that_has_begun_is_finished_and_a_new_member_makes_up_the_count() {
    let mut world = cluster();
    let members = world.members("dbservers");
    world.edit(count(3)).settle();
    world.edit(count(4)).converge();
    let now = world.members("dbservers");
    assert!(now.len() == 4 && now[..3] == members[..3] && now[3] != members[3]);
}

#[test]
fn a_dbserver_that_never_ran_needs_no_clean_out() {
    let mut world = cluster();
    world.edit(count(6)).converge_to("Crashing");
    world.edit(count(4)).converge();
    assert_eq!((world.members("dbservers").len(), world.database().sent()), (4, vec![]));
}

#[test]
fn in_active_failover_only_a_follower_goes_unapproved() {
    let mut world = running(json!({ "mode": "ActiveFailover", "single": { "count": 3 } }));
    let members = world.members("single");
    world.edit(json!({ "single": { "count": 2 } })).converge();
    assert!(world.condition("RemovalHeld", "message").contains("it is the leader"));
    members[..2].iter().for_each(|member| world.set_state(member, "Unready"));
    world.converge();
    assert_eq!(world.members("single"), [0, 2].map(|index| members[index].clone()));
}

#[test]
fn in_active_failover_the_leader_restarts_only_once_a_follower_has_caught_up() {
    let mut world = running(json!({ "mode": "ActiveFailover" }));
    let members = world.members("single");
    world.set_state(&members[1], "Unready");
    world.edit(json!({ "single": { "args": ["--x"] } })).converge_to("Starting");
    world.set_state(&members[1], "Unready");
    for lag in [json!(null), json!(12)] {
        world.database().answers.insert("lag", lag);
        world.settle();
        assert!(world.condition("UpToDate", "message").contains("no follower confirms"));
        assert_eq!(world.deleted.len(), 1);
    }
    world.database().answers.clear();
    world.settle();
    assert!(world.deleted[1].contains(&members[0]));
}

#[test]
fn a_dbserver_restarts_only_once_it_has_resigned() {
    let mut world = cluster();
    world.database().is_stalled = true;
    world.edit(roll()).converge();
    assert_eq!((world.database().sent(), world.deleted.len()), (vec!["resign".into()], 0));
    world.database().is_stalled = false;
    world.converge();
    assert_eq!((world.database().sent(), world.deleted.len()), (vec!["resign".into(); 4], 4));
}

#[test]
fn an_approval_forces_one_restart_and_no_other_step() {
    for mode in ["Single", "Cluster"] {
        let mut world = running(json!({ "mode": mode }));
        world.database().unreachable = vec!["db".into()];
        world.edit(json!({ "imagePullPolicy": "Always" })).converge();
        assert_eq!(world.condition("UpToDate", "reason"), "WaitingForDatabase");
        let step = world.advice("UpToDate");
        for _ in 0..2 {
            world.approve(&step).converge();
            assert_eq!(world.deleted.len(), 1);
            world.edit(json!({ "imagePullPolicy": "Never" }));
        }
        assert_eq!(world.parent["metadata"]["annotations"][APPROVAL], Value::Null);
    }
}

#[test]
fn a_deployment_at_rest_asks_nothing() {
    let mut world = cluster();
    world.serve(|call| panic!("it asked {}", call.name));
    world.edit(count(5)).converge();
    assert_eq!(world.condition("UpToDate", "status"), "True");
}
