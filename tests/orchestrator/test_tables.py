"""What a result's CSV files hold."""

import csv
import io

import unspoken
from unspoken.sweeps.results import Combination, Sweep, as_csv
from unspoken.tables import curves_table


def test_one_replica_leaves_the_ends_of_every_interval_blank():
    result = unspoken.run("needle", episodes=5, replicas=1, in_process=True)
    sweep = Sweep((Combination({}, result),))
    for text in (curves_table(result), as_csv(sweep.curves()), as_csv(sweep.table())):
        assert "nan" not in text
        row = next(csv.DictReader(io.StringIO(text)))
        assert row["regret"]
        assert row["regret_low"] == row["regret_high"] == ""
