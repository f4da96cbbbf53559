"""Prints what ArangoDB's own client makes of a coordinator and an agent, as JSON."""

import json
import sys
import time

import jwt
import urllib3
from arango import ArangoClient
from arango.exceptions import ArangoError
from arango.http import DefaultHTTPClient
from arango.request import Request

coordinator, agent, password, secret = sys.argv[1:]
urllib3.disable_warnings()


class Direct(DefaultHTTPClient):
    """Ignores the proxies and CA bundles that the environment names."""

    def create_session(self, host):
        session = super().create_session(host)
        session.trust_env = False
        return session


def client(address):
    return ArangoClient(hosts=f"https://{address}", http_client=Direct(), verify_override=False)


def logs_in(**credentials):
    try:
        client(coordinator).db(verify=True, **credentials)
    except ArangoError:
        return False
    return True


def superuser(key):
    claims = {"iss": "arangodb", "server_id": "client", "exp": int(time.time()) + 3600}
    return jwt.encode(claims, key, algorithm="HS256")


db = client(coordinator).db(username="root", password=password, auth_method="jwt", verify=True)
records = db.collection("records")
inserted = records.insert({})["_key"]
agency = client(agent).db(superuser_token=superuser(secret))
answers = {
    "version": db.version(),
    "id": db.cluster.server_id(),
    "health": db.cluster.health()["Health"],
    "agent": agency.conn.send_request(Request("get", "/_api/agency/config")).body,
    "count": records.count(),
    "found": records.get(inserted) is not None and records.get("999999") is None,
    "logins": {
        "basic": logs_in(username="root", password=password),
        "empty password": logs_in(username="root", password=""),
        "wrong password": logs_in(username="root", password="wrong", auth_method="jwt"),
        "wrong key": logs_in(superuser_token=superuser("w" * 64)),
    },
}
db.update_user("root", password="from the client")
print(json.dumps(answers))
