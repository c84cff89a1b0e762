"""`capture` and `unmanaged`."""

from tests.support.samples import volume


def test_a_project_is_captured_once_it_is_approved(team, sandbox):
    assert {each["name"] for each in team.json("unmanaged")} >= {"private", "router1"}
    words = ("capture", "shop", "--out", "out")
    team(*words, "--dry-run")
    assert "no terminal" in team(*words, status=2).err
    assert team.json("list") == []
    assert {each["action"] for each in team.json(*words, "--yes")["changes"]} == {"import"}
    assert "up to date" in team("plan", "shop", "-t", "out/shop.yaml", "-e", "out/shop.env.yaml").out
    assert (team.json("unmanaged"), team.json("history", "shop")[0]["action"]) == ([], "capture")
    assert "already" in team(*words, "--yes", status=2).err
    assert not [each for each in sandbox.requests if each.changes]


def test_no_file_is_overwritten(team):
    team.write("shop.env.yaml", "mine")
    assert "never overwritten" in team("capture", "shop", "--out", ".", "--yes", status=2).err
    assert "Cannot write" in team("capture", "shop", "--out", "shop.env.yaml", "--yes", status=2).err
    assert [each.read_text() for each in team.folder.glob("*.yaml")] == ["mine"]
    assert team.json("list") == []


def test_an_unreadable_service_fails_the_listing(team, sandbox):
    sandbox.inject("error_before", "dns", status=403, count=100)
    run = team("unmanaged", status=1)
    assert "private" in run.out and "The dns service cannot be read" in run.err
    team("unmanaged", "--ignore-service", "dns")
    assert "Did you mean 'dns'" in team("unmanaged", "--ignore-service", "dnss", status=2).err


def test_a_stack_of_the_stacks_file_is_recovered(team):
    team.stacks(db={"template": team.template("db.yaml", {"data": volume()})})
    assert "No object of stack db" in team("capture", "db", "--yes", status=1).err
    team("up", "db", "--yes")
    ids = team.ids("db")
    team.terminal.state = team.folder / "new.db"
    assert "no resource 'dta'" in team("capture", "db", "--match", "dta=x", "--yes", status=2).err
    team("capture", "db", "--yes")
    assert (team.ids("db"), team.json("up", "db")["changed"]) == (ids, False)
