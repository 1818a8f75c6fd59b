def run(job):
    job.publish("report.html", b"")
    return {}
