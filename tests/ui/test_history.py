from goaltui.ui.input_box import history
from goaltui.ui.input_box.history import History


def recalled(file):
    later = History(file)
    return list(iter(lambda: later.step(-1), None))


def test_entries_outlast_the_session_in_a_private_file(tmp_path):
    file = tmp_path / "state" / "history"
    first = History(file)
    for text in ("one", "two\nlines", "two\nlines"):
        first.add(text)
    assert recalled(file) == ["two\nlines", "one"]
    assert file.stat().st_mode & 0o077 == 0


def test_damage_costs_only_the_damaged_lines(tmp_path):
    file = tmp_path / "history"
    file.write_bytes(b'"kept"\n\xff\xfe\n42\n"torn')
    History(file).add("new")
    assert recalled(file) == ["new", "kept"]


def test_the_file_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "KEPT_BYTES", 200)
    file = tmp_path / "history"
    writer = History(file)
    for number in range(300):
        writer.add(f"message {number}")
    assert file.stat().st_size <= 400
    assert recalled(file)[:2] == ["message 299", "message 298"]


def test_it_works_in_memory_if_the_file_cannot_be_written(tmp_path):
    (tmp_path / "in the way").touch()
    kept = History(tmp_path / "in the way" / "history")
    kept.add("one")
    assert kept.step(-1) == "one"
