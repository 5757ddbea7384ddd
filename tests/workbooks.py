"""Rows as an Excel file."""

import io

from openpyxl import Workbook


def workbook(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
