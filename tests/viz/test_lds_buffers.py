"""However an LDS buffer is named, the answers about it are the same, and are true of it."""

import pytest

from tests.support import spell

# Each of 64 lanes writes the 16 bytes of its own row.
STORE = spell("", "64 | 8", "1", "0", "2", "0").replace("using E", "using LdsTile")
DESCRIPTOR = """
constexpr auto MakeWide() {{
    return make_naive_tensor_descriptor(
        make_tuple(64, 8), make_tuple({}, 1), number<8>{{}}, number<1>{{}});
}}"""


def ways_to_name(folder, pitch):
    source, head = STORE + DESCRIPTOR.format(pitch), "format = 1\nsource = '''{}'''\n"
    files = {
        "both.hpp": source,
        "store.hpp": STORE,
        "chosen.cktile": head.format(source) + '[lds]\nname = "MakeWide"\n',
        "strided.cktile": head.format(STORE) + f"[settings]\nlds_strides = [{pitch}, 1]\n",
        "other.cktile": head.format(STORE) + "[settings]\nlds_strides = [32, 1]\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    both, store, chosen, strided, other = (folder / name for name in files)
    return [
        (both, "--lds-descriptor", both),
        (store, "--lds-descriptor", f"{both}:3"),
        (other, "--lds-descriptor", both),
        (store, "--lds-strides", f"{pitch},1"),
        (chosen,),
        (strided,),
    ]


# Eight lanes are served together, over 128 B of banks. Rows of 128 B all start in bank 0.
@pytest.mark.parametrize(("pitch", "ways"), [(64, "an 8-way"), (16, "a 2-way"), (8, None)])
@pytest.mark.parametrize("tensor", [(), ("--lengths", "64,8")])
def test_every_way_to_name_a_buffer_gives_the_same_note(cli, tmp_path, pitch, ways, tensor):
    answers = []
    for arguments in ways_to_name(tmp_path, pitch):
        report = cli("inspect", *arguments, *tensor, "--json").json
        notes = [each["message"] for each in report["findings"] if each["code"] == "lds-conflict"]
        assert [f"has {ways} bank conflict" in note for note in notes] == [True] * bool(ways)
        cures = cli("swizzle", *arguments, *tensor, "--json").json
        costs = report["lds"]["write"], report["lds"]["read"]
        answers.append((notes, costs, cures["present"], cures["verdict"]))
    assert answers == answers[:1] * len(answers)


def test_swizzle_says_when_the_plain_tile_is_the_cure(cli, tmp_path):
    arguments = ways_to_name(tmp_path, 64)[0]
    text, report = cli("swizzle", *arguments).out, cli("swizzle", *arguments, "--json").json
    assert "is needed" not in text
    assert text.count("Use the plain packed tile: write free") == 1
    assert text.count("\nMakeLdsBlockDescriptor()") == 1
    assert "The present buffer causes the conflicts" in report["verdict"]
    assert report["xor"]["helps"] and report["xor"]["scheme"] is None


def test_swizzle_offers_no_cure_that_is_no_better_than_the_present_buffer(cli, tmp_path):
    # 32 lanes each read word 0 of another 16-byte vector, so 4 ways is the least.
    writer, reader, cure = (tmp_path / f"{name}.hpp" for name in ("writer", "reader", "cure"))
    writer.write_text(spell("", "8, 8 | 8, 4", "1, 2", "1, 0", "1, 2", "0, 1"))
    reader.write_text(spell("", "64 | 32, 1", "1", "0", "2, 2", "0, 1"))
    pair = "swizzle", writer, "--reader", reader, "--dtype", "fp32"
    first = cli(*pair, "--json").json
    best = first[first["best"]]
    assert (best["write"]["ways"], best["read"]["ways"]) == (1, 4)
    cure.write_text(best["code"])
    second = cli(*pair, "--lds-descriptor", cure, "--json").json
    assert not (second["xor"]["helps"] or second["padding"]["helps"])
    # Only narrower writes can free both, and after that there is nothing left to offer.
    assert "narrower" in second["cures"][0]["title"]
    cure.write_text(second["cures"][0]["code"])
    again = cli(*pair, "--lds-descriptor", cure).out
    assert "already free of conflicts" in again
    assert "constexpr" not in again
