from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_claims_are_drawn_and_the_key_property_holds_with_the_proofs_constants_only(
    run_benchmark,
):
    printed = run_benchmark("claims", "--effort", "0.02", "--out", "figures")
    assert len(list(Path("figures").glob("*.png"))) == 4

    rows = [line.split(" | ") for line in printed.splitlines() if line.startswith("| c = ")]
    assert [row[1] for row in rows] == ["never"] * 3
    assert all(row[-2].endswith("%") for row in rows)
