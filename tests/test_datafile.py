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
        '"area" "town" "price"\n"a" 61.5 "Bad Bonn" 1200\n"b" 80.25 "Köln" 3400.5\n"c" -3 "Bad Bonn" 100\n',
        "area\ttown price\n 61.5   Bonn\t1200.\n80.25 Köln  3400.5 \n-3 Bonn 100\n",
        "rownames,area,town,price\n85,61.5,Bonn,1200\n4,80.25,Köln,3400.5\n11,-3,Bonn,100\n",
        CLEAN.replace("Bonn", "1. Bonn").replace("Köln", "2. < Köln"),
        CLEAN + "7,Bonn,NA\n",
        "area\ttown\tprice\na\t61.5\tBonn\t1200\nb\t80.25\tKöln\t3400.5\nc\t-3\tBonn\t100\nd\t7\tBonn\t\n",
        CLEAN.replace("-3,Bonn", "-3,\uff22onn."),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(saved, text):
    assert_is_the_clean_table(saved(text, "TABLE.CSV"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("area town price\n61.5 Bonn 1200\n80 3400\n", "row 3, column 'price': the cell is absent"),
        ("a,b,price\n1,2,3\n4,5\n6,7,\n", r"table.csv, row 3, column 'price': the cell is absent"),
        ("a,price\n" + "1.5,2\n2,3\n" * 3 + "10.5,15\n", "row 8: it is the sum"),
        (CLEAN + "Source: a survey\n", "row 5: 'Source: a survey' is a note"),
        ("town,2019,2020\nBonn,1,2\nKöln,3,4\n", "could be column names or data"),
        ("0,1,2\n5,6,7\n", "could be column names or data"),
        ("x;z;price\n1,5;1.200;7\n2;3.400;8\n", "column 'z': '1.200' could have decimals or thousands"),
        (CLEAN.replace("80.25", "about 80"), "row 3, column 'area': 'about 80' is not a plain number"),
        (CLEAN.replace("80.25", '"80,25"'), "column 'area'.* is not a plain number"),
        ("x,price\n1,$5\n2,$6\n", "'\\$5' is not a plain number"),
        ("x,price\n1,EUR 5\n2,EUR 6\n", "'EUR 5' is not a plain number"),
        ("x,price\n5%,1\n6%,2\n", "'5%' is not a plain number"),
        ("x;price\n1;1.200\n2;3.400\n", "decimals or thousands"),
        ('x,price\n1,"1,200"\n2,7\n', "decimals or thousands"),
        ("x,price\n01/02/2024,1\n03/04/2024,2\n", "a date such as 2024-01-31"),
        ("x,price\n2024-01-02,1\n2024-01-03,2\n", "holds dates"),
        ("x,price\nAa,1\naa,2\n", "in case or a full stop alone"),
        ("x,price\n" + "".join(f"{i % 3},id{i}\n" for i in range(30)), "30 different texts"),
        ("Sales\nx,price\n1,2\n", "row 1: column 2 of the table has no name"),
        ("x,x,price\n1,2,3\n", "2 columns are named 'x'"),
        ("7,2\n3,4\n", "its first row is taken as data"),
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


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_must_be_named(saved, encoding):
    with pytest.raises(InputError, match="not UTF-8 text; give its `encoding`"):
        read_table(path := saved(CLEAN, encoding=encoding))
    assert_is_the_clean_table(path, encoding=encoding)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_a_compressed_file(saved, tmp_path, ending):
    pd.read_csv(saved(CLEAN)).to_csv(tmp_path / f"t.csv.{ending}", index=False)
    assert_is_the_clean_table(tmp_path / f"t.csv.{ending}")


def test_a_file_of_another_program_is_named(saved):
    with pytest.raises(InputError, match="is a file of Stata"):
        read_table(saved("\x00", "t.dta"))


@pytest.mark.parametrize(
    ("rows", "header"), [("5.1,a,3\n4.9,b,4\n4,a,5\n", None), ("5.1,c,3\n4.9,b,4\n4,a,5\n", 0)]
)
def test_columns_without_names_are_numbered(saved, rows, header):
    X, y, _, _ = read_columns(saved(rows), 3, header=header)
    assert (list(X), X["1"].tolist(), y.tolist()) == (["1", "2"], [5.1, 4.9, 4], [3, 4, 5])


def test_a_file_of_labels_alone_may_have_no_names(saved):
    assert list(read_table(saved("a,yes\nb,no\na,no\nb,yes\n"))) == ["1", "2"]
    assert list(read_table(saved("a,answer\nb,no\na,no\nb,yes\n"))) == ["a", "answer"]


def test_row_counters_and_identifiers_are_inputs_only_if_listed(saved):
    path = saved("no,name,year,y\n" + "".join(f"{i},p{i},{2000 + i},{i % 2}\n" for i in range(30)))
    X = read_columns(path, "y").X
    assert (list(X), list(X.attrs["read"]["columns_left_out"])) == (["year"], ["no", "name"])
    assert list(read_columns(path, "y", inputs=["no", "name"]).X) == ["no", "name"]
    assert list(read_columns(path, "y", categories=["name"]).X) == ["name", "year"]


@pytest.mark.parametrize("mark", ["", "NA", "<NA>", "?", "#N/A", "."])
def test_missing_cells(saved, mark):
    path = saved(f"x,town,y\n1,Bonn,1\n{mark},Köln,2\n3,{mark},3\n4,Bonn,{mark}\n")
    X, y, _, _ = read_columns(path, "y")
    assert (X.isna().to_numpy().tolist(), y.tolist()) == ([[0, 0], [1, 0], [0, 1]], [1, 2, 3])
    assert X["town"].cat.categories.tolist() == ["Bonn", "Köln"]
    dropped = read_columns(path, "y", missing="drop").X
    assert dropped.attrs["read"]["rows_left_out"] == {"no response": 1, "missing cells": 2}
    with pytest.raises(InputError, match=r"(?s)3 problems.*row 3, column 'x'.*row 4.*row 5"):
        read_columns(path, "y", missing="refuse")


def test_one_message_has_all_the_problems(saved):
    path = saved("x,cost,day,y\n1,$5,2024-01-01,1\n2,$6,2024-01-02,2\nsome,$7,2024-01-03,3\nTotal,,,6\n")
    with pytest.raises(InputError, match=r"(?s)4 problems.*'Total'.*'some'.*'\$5'.*'day' holds dates"):
        read_columns(path, "y")


@pytest.mark.parametrize("decimal", [None, ","])
def test_no_column_changes_a_number_in_another(saved, tmp_path, decimal):
    pd.DataFrame({"x": [1.234, 2.345, "3"], "codes": ["1,2", "3,4", "1"]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    assert read_table(tmp_path / "t.xlsx", decimal=decimal)["x"].tolist() == [1.234, 2.345, 3]
    assert read_table(saved('x,codes\n1.234,"1,2"\n3,1\n'))["x"].tolist() == [1.234, 3]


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


def test_parquet_keeps_its_types_and_its_index_is_no_input(tmp_path):
    table = pd.DataFrame({"x": [1.234, None], "y": [True, False]}, pd.Index([7, 3], name="id"))
    table.to_parquet(tmp_path / "t.parquet")
    X, y, _, _ = read_columns(tmp_path / "t.parquet", "y")
    assert (list(X), X["x"].fillna(0).tolist(), y.tolist()) == (["x"], [1.234, 0], ["True", "False"])


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(InputError, match=f"{name} cannot be read as a table"):
        read_table(saved("not what its name says", name))


def test_a_label_that_only_starts_or_ends_like_a_number_or_a_missing_value_is_kept(saved):
    path = saved("code,sector,y\n01,finance,1\n1,nanotech,2\n1,annulled,3\n")
    table = read_table(path, categories=["code"])
    assert table["code"].tolist() == ["01", "1", "1"]
    assert table["sector"].tolist() == ["finance", "nanotech", "annulled"]


def test_a_missing_group_is_no_group(saved):
    path = saved("x,g,y\n1,a,1\n2,NA,2\n3,b,3\n")
    with pytest.raises(InputError, match="row 3, column 'g': 'NA' is missing"):
        read_columns(path, "y", groups="g")
    assert read_columns(path, "y", groups="g", missing="drop").groups.tolist() == ["a", "b"]
    assert read_columns(path, "y", groups="g", categories=["g"]).groups.tolist() == ["a", "NA", "b"]


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_one_value_and_blanks_are_one_and_zero(saved, missing):
    X = read_columns(saved("smoker,y\n" + "yes,1\n,2\n" * 6), "y", missing=missing).X
    assert (X["smoker"].tolist(), X.attrs["read"]["ticked"]) == ([1, 0] * 6, ["smoker"])


def test_durations_in_parquet_are_named(tmp_path):
    pd.DataFrame({"wait": pd.to_timedelta([1, 2], "s"), "y": [1, 2]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="'wait' holds dates or durations"):
        read_columns(tmp_path / "t.parquet", "y")
