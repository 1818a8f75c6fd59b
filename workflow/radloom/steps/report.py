"""The study to report.html, and each of its figures to a file in figures/."""

from radloom import typed_json
from radloom.report.contents import gather
from radloom.report.page import render
from radloom.results.job import Job
from radloom.study.findings import ModelFindings, ScoreFindings
from radloom.study.study import Study


def run(job: Job) -> None:
    scores = typed_json.read(job.input("score_findings"), ScoreFindings)
    page = gather(Study(job), scores, typed_json.read(job.input("model_findings"), ModelFindings))
    for figures in page.figures.values():
        for figure in figures:
            job.write(job.root / figure.path, figure.svg)
    job.write(job.output("page"), render(page))
