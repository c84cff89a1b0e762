"""A whole state as one encrypted file, and back."""

import pytest

from setpoint.client.exports import export_state, import_state
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput
from setpoint.store.store import Store
from tests.support.losses import RETAIN
from tests.support.samples import value, volume

SOURCE = {"data": volume(), "note": value("a-private-note")}


@pytest.fixture
async def export(rig, tmp_path):
    await rig.up(SOURCE | {"kept": volume() | RETAIN})
    rig.kept = rig.ids()["kept"]
    await rig.up(SOURCE)
    await rig.edit("protect", "data")
    export_state(Target(state=str(rig.state)), path := tmp_path / "backup")
    return path


async def check_whole(rig, location):
    ids, events = rig.ids(), rig.events()
    with Store(location) as rig.store:
        assert (rig.ids(), rig.events()) == (ids, events)
        assert rig.store.was_retained(rig.kept) and not (await rig.propose(SOURCE)).needed
        assert "data is protected" in (await rig.plan(None)).blockers[0]
        await rig.up(SOURCE | {"more": value(1)})
        assert [each.number for each in rig.store.history.entries(rig.root().id)] == [4, 3, 2, 1]


async def test_an_export_shows_nothing_and_opens_whole(rig, export, tmp_path):
    assert not any(word in export.read_text() for word in ("a-private-note", '"data"', "demo"))
    import_state(Target(state=str(restored := tmp_path / "new/state.db")), export)
    await check_whole(rig, restored)


@pytest.mark.slow
async def test_to_postgresql_and_back(rig, export, tmp_path, postgresql, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    import_state(shared := Target(state=postgresql.new_database()), export)
    export_state(shared, export)
    import_state(Target(state=str(restored := tmp_path / "new/state.db")), export)
    first = rig.store
    for location in (shared.state, restored):
        rig.store = first
        await check_whole(rig, location)


async def test_nothing_is_overwritten(rig, export, tmp_path):
    own = Target(state=str(rig.state))
    with pytest.raises(InvalidInput, match="is not empty"):
        import_state(own, export)
    for path in (rig.state, rig.store.keyring.path):
        with pytest.raises(InvalidInput, match="not overwritten"):
            export_state(own, path)
    with pytest.raises(InvalidInput, match="no state"):
        export_state(Target(state=str(tmp_path / "misspelt.db")), export)


async def test_a_damaged_export_or_a_missing_key_makes_no_state(rig, export, tmp_path):
    target, whole = Target(state=str(tmp_path / "new/state.db")), export.read_bytes()
    for content in (b"", whole[:-100], whole[: whole.rindex(b"\n", 0, -1)], whole + whole.splitlines()[-1]):
        export.write_bytes(content)
        with pytest.raises(InvalidInput, match=r"damaged|is not a file"):
            import_state(target, export)
    export.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))
    moved = rig.store.keyring.path.rename(tmp_path / "moved.key")
    with pytest.raises(InvalidInput, match="No key opens"):
        import_state(target, export)
    assert not target.has_state
    import_state(target, export, moved)
