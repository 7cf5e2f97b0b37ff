"""Labels that are numbers, margins, and tables as pandas, R and Excel write them."""

import openpyxl
import pandas as pd
import pytest

WIDE = {"range": [0, 1000]}
MEANS = [[20, 30], [25, 10]]
SOLVENTS = ("DMF", "xylene")
LIGANDS = ("PPh3", "XPhos")
COLUMNS = {"actions": ["ligand", "solvent"], "reward": "yield"}
SCREEN = pd.DataFrame(
    [
        ("PPh3", 10, "DMF", 40, 18),
        ("PPh3", 10, "DMF", 40, 22),
        ("PPh3", 10, "xylene", 80, 30),
        ("XPhos", 50, "DMF", 40, 25),
        ("XPhos", 50, "xylene", 80, 10),
    ],
    columns=["ligand", "dose", "solvent", "heat", "yield"],
)
ROWS = "ligand,solvent,yield\nPPh3,DMF,20\nPPh3,xylene,30\nXPhos,DMF,25\nXPhos,xylene,10\n"


def labels(problem):
    return tuple(level.labels for level in problem.levels)


@pytest.mark.parametrize(
    ("text", "key", "value", "rows"),
    [
        ("dose,DMF,xylene\n10,20,30\n50,25,10\n", "row_labels", True, ("10", "50")),
        ("T,DMF,xylene\n50,20,30\n10,25,10\n", "row_labels", True, ("50", "10")),
        ("Pd,DMF,xylene\n0.1,20,30\n0.5,25,10\n", "row_labels", True, ("0.1", "0.5")),
        ("Pd (mM),DMF,xylene\n0.5,20,30\n0.1,25,10\n", "row_labels", True, ("0.5", "0.1")),
        ("mu,B1,B2\n0.5,20,30\n0.1,25,10\n", "row_labels", True, ("0.5", "0.1")),
        ("dose,DMF,xylene\nnone,20,30\n50,25,10\n", "row_labels", True, ("none", "50")),
        (",dose,DMF,xylene\n0,10,20,30\n1,50,25,10\n", "row_labels", "dose", ("10", "50")),
        ("ligand,40,80\nPPh3,20,30\nXPhos,25,10\n", "header", True, LIGANDS),
        ("ligand,0.1,0.5\nPPh3,20,30\nXPhos,25,10\n", "header", True, LIGANDS),
        ("dose,40,80\n10,20,30\n50,25,10\n", "header", True, ("10", "50")),
        (",80,40\n50,20,30\n10,25,10\n", "header", True, ("50", "10")),
        ("0,1\n20,30\n25,10\n", "header", True, ("a0", "a1")),
        ("0,20,30\n1,25,10\n", "row_labels", True, ("0", "1")),
    ],
)
def test_numbers_that_may_be_labels_are_refused_with_the_key_that_settles_it(
    build, refusal, save, means, text, key, value, rows
):
    assert f"set environment.{key}" in refusal("table", file=save(text), **WIDE)
    problem = build("table", file=save(text), **WIDE, **{key: value})
    assert (means(problem), labels(problem)[0]) == (MEANS, rows)


def test_labels_may_stand_in_any_column_that_is_named(build, refusal, save, means):
    file = save("DMF,xylene,ligand\n20.5,30,PPh3\n15,10,XPhos\n")
    assert "name it in environment.row_labels" in refusal("table", file=file, **WIDE)
    assert 'did you mean "ligand"' in refusal("table", file=file, row_labels="ligands")
    problem = build("table", file=file, row_labels="ligand", **WIDE)
    assert (means(problem), labels(problem)) == ([[20.5, 30], [15, 10]], (LIGANDS, SOLVENTS))


def test_a_short_last_row_is_no_remark_if_other_labels_end_in_colons_too(build, save, means):
    file = save(",DMF,xylene\nPPh3:,20,30\nXPhos:,25,\n")
    assert means(build("table", file=file, **WIDE)) == [[20, 30], [25, None]]


def test_a_doubtful_first_column_may_be_declared_means(build, save, means):
    file = save("BuCN,DMF,xylene\n10,20,30\n50,25,10\n")
    problem = build("table", file=file, row_labels=False, **WIDE)
    assert means(problem) == [[10, 20, 30], [50, 25, 10]]


@pytest.mark.parametrize(
    ("heads", "rows"),
    [
        ("DMF,xylene,BuCN", [[0.6, 0.6, 0.55], [0.1, 0.8, 0.3]]),
        ("DMF,xylene,BuCN", [[0.125, 0.6, 0.55], [0.731, 0.8, 0.3]]),
        ("DMF,xylene,BuCN", [[10, 20, 30], [10, 25, 10]]),
        ("DMF,xylene", [[10, 20], [50, 25]]),
        ("B1,B2,B3", [[10, 20, 30], [50, 25, 10]]),
    ],
)
def test_a_first_column_that_is_like_the_others_holds_means(build, save, means, heads, rows):
    text = "\n".join([heads, *(",".join(map(str, row)) for row in rows)])
    assert means(build("table", file=save(text), **WIDE)) == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('"","DMF","xylene"\n"PPh3",20,30\n"XPhos",25,10\n', LIGANDS),
        ('"","ligand","DMF","xylene"\n"1","PPh3",20,30\n"2","XPhos",25,10\n', LIGANDS),
        ('"DMF","xylene"\n"PPh3",20,30\n"XPhos",25,10\n', LIGANDS),
        ('"DMF","xylene"\n"1",20,30\n"2",25,10\n', ("1", "2")),
        (",ligand,DMF,xylene\n3,PPh3,20,30\n7,XPhos,25,10\n", LIGANDS),
        ("Unnamed: 0,DMF,xylene\n0,20,30\n1,25,10\n", ("0", "1")),
        ("dose \\ solvent,DMF,xylene\n10,20,30\n50,25,10\n", ("10", "50")),
        ("dose,DMF,xylene\n10,20,30\n50,25,10\nTotal,45,40\n", ("10", "50")),
        (",Total,DMF,xylene\nTotal:,85,45,40\nPPh3,50,20,30\nXPhos,35,25,10\n", LIGANDS),
        (",DMF,xylene,Sum\nPPh3,20,30,50\nXPhos,25,10,35\nSum,45,40,85\n", LIGANDS),
        (",DMF,xylene,Mean\nPPh3,20,30,25\nXPhos,25,10,17.5\n", LIGANDS),
        (",DMF,xylene\nPPh3,20,30\nXPhos,25,10\nRuns:,200,\n", LIGANDS),
        (
            "Average of yield,Column Labels,,\nRow Labels,DMF,xylene,Grand Total\n"
            "10,20,30,23.3\n50,25,10,17.5\nGrand Total,21.7,20,21\n",
            ("10", "50"),
        ),
    ],
)
def test_what_r_pandas_and_excel_add_to_a_table_is_no_action(build, save, means, text, rows):
    problem = build("table", file=save(text), **WIDE)
    assert (means(problem), labels(problem)) == (MEANS, (rows, SOLVENTS))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("values", ["yield", ["yield"]], ids=str)
@pytest.mark.parametrize(("columns", "heads"), [("solvent", SOLVENTS), ("heat", ("40", "80"))])
@pytest.mark.parametrize(("index", "side"), [("ligand", LIGANDS), ("dose", ("10", "50"))])
def test_a_pivot_table_is_read_without_its_margins(
    build, means, tmp_path, suffix, values, columns, heads, index, side
):
    pivot, file = SCREEN.pivot_table(values, index, columns, margins=True), tmp_path / f"p.{suffix}"
    pivot.to_csv(file) if suffix == "csv" else pivot.to_excel(file)
    problem = build("table", file=str(file), **WIDE)
    assert (means(problem), labels(problem)) == (MEANS, (side, heads))
    assert sum('"All", as a total' in note for note in problem.notes) == 2


def test_an_action_may_be_called_all(build, refusal, save, means):
    clear = save(",DMF,xylene\nnone,20,30\nsome,25,10\nall,70,5\n")
    assert means(build("table", file=clear, **WIDE)) == [*MEANS, [70, 5]]
    file = save(",DMF,xylene\nnone,20,30\nsome,25,10\nall,21,15\n")
    assert "set environment.totals" in refusal("table", file=file, **WIDE)
    assert means(build("table", file=file, totals=False, **WIDE)) == [*MEANS, [21, 15]]
    assert means(build("table", file=file, totals=True, **WIDE)) == MEANS


@pytest.mark.parametrize(
    "text",
    [
        SCREEN.pivot_table("yield", "ligand", "solvent", margins=True)
        .stack()
        .rename("yield")
        .reset_index()
        .to_csv(),
        ROWS + "Total,,85\n",
        ROWS + "Total,Total,85\n",
        ROWS + "PPh3 Total,,50\nXPhos Total,,35\nGrand Total,,85\n",
        ROWS + "PPh3,Mean,25\nXPhos,Mean,17.5\n",
    ],
)
def test_margins_among_samples_are_left_out(build, save, means, text):
    problem = build("samples", file=save(text), **COLUMNS)
    assert (means(problem), labels(problem)) == (MEANS, (LIGANDS, SOLVENTS))
    assert problem.range == (10, 30)
    assert "of totals, the first at row" in problem.notes[0]


def test_samples_may_have_an_action_called_all(build, refusal, save, means):
    again = save(ROWS + "all,DMF,21\nall,DMF,23\n")
    assert means(build("samples", file=again, **COLUMNS)) == [*MEANS, [22, None]]
    once = save(ROWS + "all,DMF,21\n")
    assert 'row 6: "all" is ambiguous' in refusal("samples", file=once, **COLUMNS)
    assert means(build("samples", file=once, totals=False, **COLUMNS)) == [*MEANS, [21, None]]
    assert means(build("samples", file=once, totals=True, **COLUMNS)) == MEANS


@pytest.mark.parametrize("remark", ["encoding: cp1252", "charset=windows-1252", "coding: utf-16"])
@pytest.mark.parametrize("label", ["Größe", "é", "5 µm"])
def test_utf_8_that_mentions_an_encoding_is_still_utf_8(build, save, remark, label):
    problem = build("table", file=save(f"{remark}\n,{label},y\np,0.1,0.2\n"))
    assert (labels(problem)[1], problem.notes) == ((label, "y"), ())


@pytest.fixture
def workbook(tmp_path):
    """Save rows with some cells formatted as percentages, and some rows and columns hidden."""

    def write(rows, percent=(), hidden=()):
        book = openpyxl.Workbook()
        page = book.active
        for row in rows:
            page.append(row)
        for cell in percent:
            page[cell].number_format = "0.0%"
        for line in hidden:
            lines = page.row_dimensions if isinstance(line, int) else page.column_dimensions
            lines[line].hidden = True
        book.save(tmp_path / "book.xlsx")
        return str(tmp_path / "book.xlsx")

    return write


def test_a_workbooks_escapes_do_not_reach_its_labels(build, workbook):
    file = workbook([[None, "dry_x000D_\nDMF", "pos_x0041_"], ["PPh3_x000D_", 0.1, 0.2]])
    assert labels(build("table", file=file)) == (("PPh3",), ("dry\nDMF", "pos_x0041_"))


def test_a_workbooks_percentages_are_fractions_and_keep_their_sign_as_labels(
    build, refusal, workbook, means
):
    file = workbook([[None, 0.05, 0.1], ["PPh3", 0.6, 0.25]], percent=["B1", "C1", "B2", "C2"])
    problem = build("table", file=file)
    assert (means(problem), labels(problem)[1]) == ([[0.6, 0.25]], ("5%", "10%"))
    message = refusal("table", file=file, range=[0, 100])
    assert "60% is the number 0.6; give environment.range in fractions" in message


def test_percentages_beside_plain_numbers_of_another_scale_are_refused(refusal, workbook):
    rows = [["ligand", "solvent", "yield"], ["PPh3", "DMF", 0.6], ["PPh3", "xylene", 55]]
    message = refusal("samples", file=workbook(rows, percent=["C2"]), **COLUMNS)
    assert 'row 3, column "yield" holds a plain 55' in message


@pytest.mark.parametrize(("line", "visible"), [(2, [[25, 10]]), ("B", [[30], [10]])])
def test_hidden_means_are_read_or_skipped_only_as_told(
    build, refusal, workbook, means, line, visible
):
    rows = [[None, *SOLVENTS], ["PPh3", 20, 30], ["XPhos", 25, 10]]
    file = workbook(rows, hidden=[line])
    assert "set environment.hidden" in refusal("table", file=file, **WIDE)
    assert means(build("table", file=file, hidden="read", **WIDE)) == MEANS
    assert means(build("table", file=file, hidden="skip", **WIDE)) == visible
    assert means(build("table", file=workbook(rows, hidden=[9, "H"]), **WIDE)) == MEANS


def test_filtered_samples_are_read_or_skipped_only_as_told(build, refusal, workbook, means):
    rows = [list(SCREEN), *SCREEN.to_numpy().tolist()]
    assert means(build("samples", file=workbook(rows, hidden=["B"]), **COLUMNS)) == MEANS
    file = workbook(rows, hidden=[2])
    assert "row 2: is hidden or filtered out" in refusal("samples", file=file, **COLUMNS)
    assert means(build("samples", file=file, hidden="skip", **COLUMNS)) == [[22, 30], [25, 10]]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ligand,dose,DMF,xylene\nA,10,20,30\nB,50,25,10\n", True),
        ("dose,DMF,xylene\n10,20,30\n10,22,31\n50,25,10\n", False),
        ("dose,DMF,xylene\n10,20,30\n,25,10\n50,1,2\n", False),
        (",dose,DMF,xylene\n0,10,20,30\n1,10,25,10\n", True),
    ],
)
def test_a_column_named_like_a_setting_holds_means_only_if_the_scenario_says_so(
    save, build, refusal, text, value
):
    said = refusal("table", file=save(text), **WIDE)
    assert 'column "dose": is ambiguous' in said
    assert f"row_labels to {str(value).lower()}" in said
    problem = build("table", file=save(text), row_labels=value, **WIDE)
    assert labels(problem)[1] == ("dose", *SOLVENTS)
