"""read_text gives a row for each line. Whole documents come from their bytes."""

import tempfile
from pathlib import Path

import ray

# region Set-up: the same two paragraphs, saved as UTF-8, with a BOM, and as UTF-16
folder = tempfile.mkdtemp()
for encoding in ("utf-8", "utf-8-sig", "utf-16"):
    text = "Café menu\n\nSoup of the day\n"
    Path(folder, f"{encoding}.txt").write_text(text, encoding, newline="\r\n")
# endregion

for encoding in ("utf-8", "utf-8-sig", "utf-16"):
    try:
        lines = ray.data.read_text(f"{folder}/{encoding}.txt").take_all()
        print(f"{encoding:10}", [line["text"] for line in lines])
    except UnicodeDecodeError as error:
        print(f"{encoding:10} UnicodeDecodeError: {error.cause.reason}")


def decode(row):
    is_utf_16 = row["bytes"][:2] in (b"\xff\xfe", b"\xfe\xff")
    text = row["bytes"].decode("utf-16" if is_utf_16 else "utf-8-sig")
    return {"text": text.replace("\r\n", "\n")}


documents = ray.data.read_binary_files(folder).map(decode).take_all()
print(len(documents), "documents, all of them", {row["text"] for row in documents})
