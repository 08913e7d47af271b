"""A small GitHub on loopback, with as much of the GraphQL API as the real `gh` asks of it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST = "github.localhost"  # gh speaks plain HTTP to this one
SITE = f"http://{HOST}/shop/till"
REPOSITORY = {
    "id": "R1",
    "name": "till",
    "owner": {"login": "shop"},
    "hasIssuesEnabled": True,
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}


class GitHub:
    def __init__(self):
        self.issues, self.pulls, self.is_down = {}, [], False
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(hub.answer(asked["query"], asked.get("variables") or {})).encode()
                self.send_response(401 if hub.is_down else 200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.environment = {
            "GH_HOST": HOST,
            "GH_TOKEN": "made-up",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "HTTP_PROXY": f"http://127.0.0.1:{self.server.server_port}",
            "NO_PROXY": "127.0.0.1",
        }

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add_issue(self, number, title, body="", label="", comments=(), state="OPEN"):
        nodes = [
            {"body": text, "author": {"login": role}, "authorAssociation": role}
            for role, text in comments
        ]
        self.issues[number] = {
            "__typename": "Issue",
            "id": str(number),
            "number": number,
            "title": title,
            "body": body,
            "state": state,
            "url": f"{SITE}/issues/{number}",
            "author": {"login": "stranger"},
            "comments": {"nodes": nodes},
            "label": label,
        }

    def answer(self, query, values):
        name = re.search(r"(?:query|mutation) (\w+)", query)[1]
        pulls = [p for p in self.pulls if p["headRefName"] == values.get("headBranch")]
        match name:
            case "IssueByNumber" if values["number"] not in self.issues:
                message = f"Could not resolve to an issue with the number of {values['number']}."
                return {"errors": [{"type": "NOT_FOUND", "message": message}]}
            case "IssueByNumber":
                data = {"repository": {**REPOSITORY, "issue": self.issues[values["number"]]}}
            case "CommentsForIssue":
                data = {"node": {"comments": self.issues[int(values["id"])]["comments"]}}
            case "IssueSearch":
                found = [
                    i for i in self.issues.values() if f"label:{i['label']} " in values["query"]
                ]
                data = {"repository": REPOSITORY, "search": {"nodes": found[::-1]}}
            case "SearchType_enumValues":
                data = {"SearchType": {"enumValues": [{"name": "ISSUE"}]}}
            case "RepositoryInfo":
                data = {"repository": REPOSITORY}
            case "PullRequestList":
                data = {"repository": {"pullRequests": {"nodes": pulls}}}
            case "PullRequestForBranch":
                data = {"repository": {**REPOSITORY, "pullRequests": {"nodes": []}}}
            case "PullRequestByNumber":
                data = {"repository": {"pullRequest": self.pulls[values["pr_number"] - 1]}}
            case "PullRequestCreate":
                number = len(self.pulls) + 1
                facts = {"id": str(number), "number": number, "state": "OPEN"}
                self.pulls.append({**values["input"], **facts, "url": f"{SITE}/pull/{number}"})
                data = {"createPullRequest": {"pullRequest": self.pulls[-1]}}
            case "PullRequestUpdate":
                self.pulls[int(values["input"]["pullRequestId"]) - 1].update(values["input"])
                data = {"updatePullRequest": {}}
            case "PullRequestProjectItems":
                data = {"repository": {"pullRequest": {"projectItems": {"nodes": []}}}}
            case _:
                return {"errors": [{"message": f"This server does not know {name}: {values}"}]}
        return {"data": data}
