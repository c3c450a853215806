from cktile_engine import read_source
from tests.support import spell

ROW = spell("", "64, K", "1", "0", "1", "1")


def test_dead_regions_lie_between_their_directives():
    source = (
        f"#if 0\n// a\n#if 1\n{ROW}\n#endif\n#elif A\nb\n#elif 1\n#define K 2\n#else\n{ROW}\n#endif"
    )
    reading = read_source(source)
    dead = [source[slice(*span)].strip() for span in reading.dead_spans]
    assert dead == [f"// a\n#if 1\n{ROW}\n#endif", "b", ROW]
    assert [entry.why_dead for entry in reading.entries] == ["#if 0 is false", "#elif 1 is true"]


def test_an_entry_knows_the_arms_that_won_in_its_function_and_in_those_it_calls():
    source = f"""
        template <int N> constexpr int pick() {{ if constexpr(N > 4) return 8; else return 1; }}
        template <int N, bool Open> auto f() {{
            constexpr int K = pick<N>();
            if constexpr(N == 2) {{ a; }}
            if constexpr(Open) {{ b; }}
            if constexpr(N % 2 == 0) {{ {ROW} }} else {{ {ROW} }}
        }}"""
    live, dead = read_source(source, {"N": "6"}).entries
    arms = [(source[slice(*span)], won) for span, won in sorted(live.branches.items())]
    assert arms == [
        ("return 8;", True),
        ("return 1;", False),
        ("{ a; }", False),
        (f"{{ {ROW} }}", True),
        (f"{{ {ROW} }}", False),
    ]
    assert (live.needs, dead.why_dead) == ((), "N % 2 == 0 is true")
