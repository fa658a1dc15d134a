import random

from fleetview.host import tail
from fleetview.host.tail import open_tail


def test_lines_are_the_same_in_both_directions_whatever_the_block_size(tmp_path, monkeypatch):
    path = tmp_path / "file"
    for seed in range(300):
        chance = random.Random(seed)
        monkeypatch.setattr(tail, "_BLOCK_BYTES", chance.randint(1, 9))
        path.write_bytes(data := bytes(chance.choices(b"ab\n", k=chance.randint(0, 30))))
        with open_tail(path) as file:
            forwards = [line[:3] for line in file.lines_from(0)]
            assert [text for _, _, text in forwards] == data.splitlines()
            assert [data[start:end] for start, end, _ in forwards] == data.splitlines(keepends=True)
            assert [line[:3] for line in file.lines_before(len(data), 99)] == forwards[::-1]
            near = [line[:3] for line in file.lines_before(len(data), 10)]
            assert near == [line for line in forwards[::-1] if len(data) <= 10 or line[0] > len(data) - 10]
