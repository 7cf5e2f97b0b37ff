"""Readers of the files that users bring.

access         opens a file within the limits
archive        reads the arrays of an .npz file
sheets         turns a CSV, TSV or .xlsx file into rows of text
workbook       reads what openpyxl leaves out of an .xlsx file
cells          reads cells as numbers or as labels
means          reads a sheet that is a table of means
measurements   reads a sheet with a measurement in each row
layout         decides whether a first row or column holds labels
margins        tells totals and averages from actions
"""
