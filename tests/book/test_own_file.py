"""Chapter 12 reads a learner's CSV file whole, or says what to set."""

import csv
import io
import re
from random import Random

import pytest
from IPython.core.interactiveshell import InteractiveShell
from transformers import AutoConfig

from padwise import teaching
from padwise.teaching import read_texts

TEXTS = ["Good, but slow; fine", 'She said "no"', "NA", "null", "007", "a\tb", "It's"]
TABLE = [["id", "text", "label"], *([i, text, 0] for i, text in enumerate(TEXTS))]


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def read(content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    return read_texts(io.BytesIO(data), **{"column": "text"} | options)


CLEAN = written(TABLE)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_commas_semicolons_and_tabs_give_the_same_texts(delimiter, quoting, tmp_path):
    path = tmp_path / "José's reviews.csv"
    for encoding, end in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]:
        content = written(
            TABLE, delimiter=delimiter, quoting=quoting, lineterminator=end
        )
        path.write_bytes(content.encode(encoding))
        assert read_texts(str(path), "text") == TEXTS


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('"","text"\n"1","a, b"\n"2","c"\n', ["a, b", "c"]),  # R's write.csv
        ('id, text \n1, "a, b"\n', ["a, b"]),
        ('id,text\n1,a 5" disk\n2,a 3" disk\n', ['a 5" disk', 'a 3" disk']),
        ('id,text,label\n1,"one\n\ntwo",0\n', ["one\n\ntwo"]),
        ('text,y\n"Sir,\nyes, 1,250\nnow",0\n', ["Sir,\nyes, 1,250\nnow"]),
        ("id,text\n1," + "a" * 200_000, ["a" * 200_000]),
    ],
    ids=["row names", "spaces", "inches", "paragraphs", "letter", "long"],
)
def test_these_need_no_setting(content, texts):
    assert read(content) == texts


def test_rows_with_no_text_are_counted(capsys):
    assert read("id,text\n1,a\n2,\n\n3,  \n4,None\n\n") == ["a", "None"]
    assert capsys.readouterr().out == "left out 2 rows with no text\n"


ADVICE = {
    "cp1252": (
        "id;text\n1;café\n".encode("cp1252"),
        "encoding",
        'encoding="cp1252"',
        ["café"],
    ),
    "utf-16": (CLEAN.encode("utf-16"), "encoding", 'encoding="utf-16"', TEXTS),
    "one column": ("text\na, b, c\nd\n", "no separator", r'sep="\t"', ["a, b, c", "d"]),
    "one column, in quotes": (
        'text\n"a, b"\nd\n',
        "no separator",
        r'sep="\t"',
        ["a, b", "d"],
    ),
    "one column, header in quotes": (
        '"text"\nat two\n',
        "Row 2",
        r'sep="\t"',
        ["at two"],
    ),
    "a quote left open": (
        'id,text\n1,"a\n2,b\n',
        "A quote opens",
        "quoting=3",
        ['"a', "b"],
    ),
    "a quoted word": ('id,text\n1,"a" b\n', "A quote opens", "quoting=3", ['"a" b']),
    "two stray quotes": (
        'id,text\n1,a\n2,"b\n3,c\n4,d"\n',
        "merged several rows into row 3",
        "quoting=3",
        ["a", '"b', "c", 'd"'],
    ),
    "paragraphs like rows": (
        'id,text\n1,"a\n2, c"\n',
        "line breaks",
        "multiline=True",
        ["a\n2, c"],
    ),
    "short rows": (
        "id,text,label\n1,a,0\n2,b\n",
        "Row 3 has only 2",
        "short_rows=True",
        ["a", "b"],
    ),
}


@pytest.mark.parametrize(
    ("content", "cause", "advice", "texts"), ADVICE.values(), ids=ADVICE
)
def test_the_advice_works_to_the_letter(content, cause, advice, texts):
    with pytest.raises(ValueError, match=cause) as error:
        read(content)
    assert all(part in str(error.value) for part in advice.split(", ", 1))
    assert len(str(error.value)) < 260
    assert read(content, **eval(f"dict({advice})")) == texts


@pytest.mark.parametrize(
    ("content", "setting", "value"),
    [
        ("My reviews\n\n" + CLEAN, "skiprows", 2),
        ("My reviews,,\n" + CLEAN, "skiprows", 1),
        ("Export of text data\n" + CLEAN, "skiprows", 1),
        ("My reviews\n" + written(TABLE, quoting=csv.QUOTE_ALL), "skiprows", 1),
        ('Reviews, 2024\n"id";"text"\n' + written(TABLE, delimiter=";"), "skiprows", 2),
        ("sep=,\n" + CLEAN, "skiprows", 1),
        ("\n" + CLEAN, "skiprows", 1),
        ("\r\n" + CLEAN, "skiprows", 1),
        (CLEAN.replace("text", "review"), "column", "review"),
        (written(TABLE[1:]), "names", TABLE[0]),
        (written(TABLE, delimiter=";").replace("label", "price, EUR"), "sep", ";"),
    ],
)
def test_a_message_names_the_setting_that_only_the_reader_knows(
    content, setting, value
):
    with pytest.raises(ValueError, match=f"(?i)set {setting}"):
        read(content)
    assert read(content, **{setting: value}) == TEXTS


@pytest.mark.parametrize(
    ("content", "message", "fixed"),
    [
        (
            "id,text\n1,a\n\n2,b, c\n",
            "Row 4 has 3 cells.*double quotes",
            'id,text\n1,a\n\n2,"b, c"\n',
        ),
        (
            "id,text,y\n1,a\nb,0\n",
            "Row 2 has only 2.*double quotes",
            'id,text,y\n1,"a\nb",0\n',
        ),
        ("id,text\n1,a\nThe end\n", "Row 3 has only 1", "id,text\n1,a\n"),
        ("text,text\na,b\n", "needs one column", "text,other\na,b\n"),
        ("id,text\n", "is empty", "id,text\n1,a\n"),
        ("", "not a header", "id,text\n1,a\n"),
    ],
)
def test_a_fault_in_the_file_is_located(content, message, fixed):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(fixed) == [row["text"] for row in csv.DictReader(io.StringIO(fixed))]


@pytest.mark.parametrize("sep", ",;\t")
def test_a_file_written_without_quoting_is_never_merged_or_cut(sep):
    random = Random(0)
    pieces = ["a", "a", "a", '"a', 'a"', '"a" b', 'a"b', f"a{sep}b"]
    for _ in range(60):
        header = random.choice([["text", "y"], ["id", "text"], ["id", "text", "y"]])
        texts = random.choices(pieces, k=3)
        other = random.choice(["0", "some words", "2024-01-05", ""])
        rows = [
            [text if name == "text" else other for name in header] for text in texts
        ]
        try:
            assert read("\n".join(map(sep.join, [header, *rows]))) == texts
        except ValueError as error:
            assert re.search("quoting=3|double quotes", str(error))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_second_header_of_joined_files_is_not_a_text(encoding):
    joined = "id,text\n1,a\n".encode(encoding) + "id,text\n2,b\n".encode(encoding)
    with pytest.raises(ValueError, match="Row 3 repeats the header"):
        read(joined)
    assert read("id,text\n1,a\n2,text\n") == ["a", "text"]
    assert read("text\na\ntext\n", sep="\t") == ["a", "text"]


def test_a_file_that_stops_inside_a_text_is_called_so():
    with pytest.raises(ValueError, match="does not close"):
        read('id,text\n1,"a, b"\n2,"c d')


@pytest.mark.parametrize(
    "call",
    [
        "read_texts('lost.csv', 'text')",
        "read_texts(empty, 'text')",
        "load_tokenizer('a/b')",
    ],
)
def test_a_notebook_shows_the_advice_with_no_traceback(call, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shell = InteractiveShell(user_ns={**vars(teaching), "empty": io.StringIO()})
    assert shell.run_cell(call).error_in_exec
    assert len(capsys.readouterr().out.strip().splitlines()) == 1


@pytest.mark.parametrize("name", [teaching.ENCODER, teaching.DECODER])
def test_a_models_folder_with_no_vocabulary_is_refused(name, tmp_path):
    AutoConfig.from_pretrained(name).save_pretrained(tmp_path)
    with pytest.raises(OSError, match="no vocabulary"):
        teaching.load_tokenizer(str(tmp_path))
    teaching.load_tokenizer(name).save_pretrained(tmp_path)
    assert teaching.load_tokenizer(str(tmp_path)).tokenize("good") == ["good"]
