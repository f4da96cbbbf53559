"""Logs in with Aerospike's own client, adds a role and a user, and prints what the server says."""

import json
import sys

import aerospike

address, password = sys.argv[1:]
host, port = address.split(":")
client = aerospike.client(
    {
        "hosts": [(host, int(port))],
        "user": "admin",
        "password": password,
        "connect_timeout": 60_000,
        "policies": {
            "login_timeout_ms": 60_000,
            "info": {"timeout": 60_000},
            "admin": {"timeout": 60_000},
        },
    }
)
client.admin_create_role("theirs", [{"code": aerospike.PRIV_WRITE, "ns": "main"}], write_quota=9)
client.admin_create_user("guest", "guest-password", ["theirs"])


def info(command):
    return client.info_random_node(command).split("\t")[1].strip()


def pairs(command):
    return dict(pair.split("=") for pair in info(command).split(";"))


answers = {
    "node": info("node"),
    "statistics": pairs("statistics"),
    "stable": info("cluster-stable:"),
    "namespace": pairs("namespace/main"),
    "users": {name: user["roles"] for name, user in client.admin_query_users_info().items()},
    "roles": client.admin_get_roles(),
}
client.close()
json.dump(answers, sys.stdout)
