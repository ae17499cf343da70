"""Fit a ticket router on train.csv, and save it as model.joblib. See docs/tutorial.md."""

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import wordflip

rows = wordflip.load_rows("train.csv")
model = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
joblib.dump(model.fit(rows.inputs, rows.labels), "model.joblib")
