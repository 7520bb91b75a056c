"""`journal.csv`: every forecast as it was issued, and its outcome once that is known. `update` is the way in.

The record itself is a hidden store that no spreadsheet opens. `journal.csv` is written from it, after it has taken in
whatever the user added to that file.
"""
