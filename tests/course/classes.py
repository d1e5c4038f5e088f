"""Importing a download, and looking at what came of it."""

from pathlib import Path

from helpers import BOT, zipped
from nanaref.course.importing import import_download
from nanaref.entries.roster import read_roster

CANVAS_GRADEBOOK = """\
Student,ID,SIS Login ID,Section,Essay (76),Bot contest (77)
    Points Possible,,,,10,100
"Kite, Red",11,001001,A,7.50,
"Wren, Blue",12,001002,A,-5,
"Heron, Grey",13,001003,B,=1+1,
"""
MOODLE_WORKSHEET = """\
\ufeffIdentifiant,"Nom complet",Statut,Note,"Note maximale",Commentaire\r
"Participant 11","Zoé Kite",Remis,,"100,00","Bien,\nmais ""lent"" "\r
"Participant 12","Blue Wren",Remis,,"100,00",\r
"Participant 13","Grey Heron",,,"100,00",\r
"""


def bot(version):
    return f"{BOT}# {version}\n"


def imported(files, name="download.zip", **options):
    Path(name).write_bytes(zipped(files))
    return import_download(Path(name), Path("bots"), **options)


def tree():
    """The text of each file of each entry."""
    entries = [path for path in Path("bots").iterdir() if path.name != ".imported"]
    files = [path for entry in entries for path in entry.rglob("*") if path.is_file()]
    return {file.relative_to("bots").as_posix(): file.read_text("latin-1") for file in files}


def people(file="bots/roster.csv"):
    return {person["id"]: person for person in read_roster(Path(file)).people}


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)
