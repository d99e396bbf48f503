import numpy as np
import pandas as pd
import pytest

from simstudy.datafile import read_columns, read_table
from simstudy.errors import InputError

CLEAN = "area,town,price\n61.5,Bonn,1200\n80.25,Köln,3400.5\n-3,Bonn,100\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def assert_is_the_clean_table(path, **options):
    X, y, _, _ = read_columns(path, "price", **options)
    assert X.iloc[:, 0].tolist() == [61.5, 80.25, -3]
    assert X.iloc[:, 1].cat.codes.tolist() == [0, 1, 0]
    assert (X.shape, X.dtypes.iloc[0], y.tolist()) == ((3, 2), float, [1200, 3400.5, 100])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        CLEAN.upper(),
        CLEAN.replace("-3,Bonn", "\u22123,BONN"),
        "House sales\n\n" + CLEAN,
        "sep=;\narea;town;price\n61,5;Bonn;1.200\n80,25;Köln;3.400,5\n-3;Bonn;100\n",
        'area,town,price\n61.5,Bonn,"1,200"\n80.25,Köln,"3,400.5"\n-3,Bonn,100\n',
        '"","area","town","price"\n"1",61.5,"Bonn",1200\n"2",80.25,"Köln",3400.5\n"3",-3,"Bonn",1e2\n',
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(saved, text):
    assert_is_the_clean_table(saved(text, "TABLE.CSV"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("80.25", ""), "row 3, column 'area': the cell is empty"),
        (CLEAN.replace("Köln", "NA"), "row 3, column 'town': 'NA' marks a missing value"),
        (CLEAN.replace("80.25", "about 80"), "row 3, column 'area': 'about 80' is not a plain number"),
        (CLEAN.replace("80.25", '"80,25"'), "column 'area'.* is not a plain number"),
        ("x,price\n1,$5\n2,$6\n", "'\\$5' is not a plain number"),
        ("x,price\n1,EUR 5\n2,EUR 6\n", "'EUR 5' is not a plain number"),
        ("x,price\n5%,1\n6%,2\n", "'5%' is not a plain number"),
        ("x;price\n1;1.200\n2;3.400\n", "decimals or thousands"),
        ('x,price\n1,"1,200"\n2,7\n', "decimals or thousands"),
        ("x,price\n01/02/2024,1\n03/04/2024,2\n", "a date such as 2024-01-31"),
        ("x,price\n2024-01-02,1\n2024-01-03,2\n", "holds dates"),
        ("x,price\nAa,1\naa,2\n", "in case alone"),
        ("x,price\n" + "".join(f"id{i},1\n" for i in range(30)), "30 different texts"),
        ("Sales\nx,price\n1,2\n", "row 1: column 2 of the table has no name"),
        ("x,x,price\n1,2,3\n", "2 columns are named 'x'"),
        ("1,2\n3,4\n", "numbers where column names should be"),
        ("town,price\nBonn,1\nKöln,2\nTotal,3\n", "row 4: 'Total' is a summary"),
        ('area,town,price\n1,"Bonn,2\n3,Köln",4\n5,Bonn,6\n', "row 2: a quotation mark is not closed"),
        ("area,price\n", "no rows of data"),
        ("area,prize\n1,2\n", "did you mean 'prize'"),
        ("", "no columns"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_columns(saved(text), "price")


def test_other_encodings_are_refused(saved):
    with pytest.raises(InputError, match="not UTF-8"):
        read_table(saved(CLEAN, encoding="latin-1"))


def test_options_settle_what_is_ambiguous(saved):
    path = saved("Sales;2024\nx;price\n1;1.200\n2;3.400\n")
    assert read_table(path, header=2, decimal=",")["price"].tolist() == [1200, 3400]
    assert read_table(path, header=2, decimal=".")["price"].tolist() == [1.2, 3.4]
    table = read_table(
        saved("zip,country,note\n10,NA,\n9,DE,x\n"), categories=["ZIP", "country"], drop=["note"]
    )
    assert {name: column.cat.categories.tolist() for name, column in table.items()} == {
        "zip": [9, 10],
        "country": ["DE", "NA"],
    }


def test_groups_and_time_are_no_inputs(saved):
    path = saved("x,clinic,day,y\n1,07,2024-01-02,a\n2,7,2024-01-01,b\n")
    X, y, groups, time = read_columns(path, "y", groups="clinic", time="day")
    assert (list(X), y.tolist(), groups.tolist()) == (["x"], ["a", "b"], ["07", "7"])
    assert time[0] - time[1] == pd.Timedelta(days=1)
    with pytest.raises(InputError, match="another role"):
        read_columns(path, "y", groups="Y")


def test_every_format_keeps_every_digit(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200), "y": ["a", "b"] * 100}
    )
    table.to_csv(tmp_path / "t.csv")
    table.to_csv(tmp_path / "t.tsv", sep="\t", decimal=",", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.tsv", "t.parquet"):
        read = read_table(tmp_path / name)
        assert read.to_dict("list") == table.to_dict("list")


def test_a_workbook_is_read_from_its_one_table_or_the_named_sheet(saved, tmp_path):
    table, path = pd.read_csv(saved(CLEAN)), tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Prices in euros"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Sales", startrow=3, startcol=2, index=False)
    assert_is_the_clean_table(path)
    with pd.ExcelWriter(path, mode="a") as book:
        table.head(1).to_excel(book, sheet_name="Old", index=False)
    with pytest.raises(InputError, match="'Sales', 'Old'; choose one"):
        read_table(path)
    assert_is_the_clean_table(path, sheet="sales")
    assert_is_the_clean_table(path, sheet=2)


def test_a_missing_value_in_parquet_is_refused(tmp_path):
    pd.DataFrame({"x": [1.0, None], "y": [True, False]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="row 2, column 'x': the cell is empty"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(InputError, match=f"{name} cannot be read as a table"):
        read_table(saved("not what its name says", name))


def test_a_label_that_only_starts_or_ends_like_a_number_or_a_missing_value_is_kept(saved):
    path = saved("code,sector,y\n01,finance,1\n1,nanotech,2\n1,annulled,3\n")
    table = read_table(path, categories=["code"])
    assert table["code"].tolist() == ["01", "1", "1"]
    assert table["sector"].tolist() == ["finance", "nanotech", "annulled"]
