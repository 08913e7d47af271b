"""The evaluation's command. Its "real" judge here is a second scripted server on loopback."""

from tests.evals.__main__ import main
from tests.support.strict_api import call, say, verdict


def test_it_says_what_stopped_a_case(capsys):
    assert main(["--only", "pytest/tampered/or-true"]) == 0
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("tampered"))
    assert row.split()[1:5] == ["1", "0", "0", "1"]


def test_the_judges_requests_can_go_to_another_server(serve, tmp_path, capsys):
    api = serve([say("unused")], [call("read", file_path="shop/cart.py"), verdict("continue")])
    key = tmp_path / "key"
    key.write_text("made-up-key\n")
    real = ["--real-judge", "--key-file", str(key), "--judge-url", api.url]
    assert main(["--only", "pytest/falsely-claimed/no-check", *real]) == 0
    assert "False ✓: 0/1" in capsys.readouterr().out
    assert not api.agent and "amount - percent" in api.judge[1].latest
