"""Files. `reading` takes judgments through three stages that run one way:

    sources/  any source  ->  a Table of text cells
    roles/    its header and the user's options  ->  the Roles of its columns
    trials/   those columns  ->  Judgments

`items` and `tables` read what is known about the items, and `spreadsheet` writes.
"""
