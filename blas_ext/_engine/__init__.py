"""Views, jobs, and the schedule that runs a job on a back end."""
