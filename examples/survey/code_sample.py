"""Stand in for the person who codes the sample, by copying each answer's labels from key.csv.

Usage: python code_sample.py sample.xlsx
"""

import csv
import sys
from pathlib import Path

import openpyxl

with Path(__file__).with_name("key.csv").open(newline="") as file:
    key = dict(csv.reader(file))

workbook = openpyxl.load_workbook(sys.argv[1])
for respondent, _, labels, *_ in workbook.active.iter_rows(min_row=2):
    labels.value = key[respondent.value]
workbook.save(sys.argv[1])
