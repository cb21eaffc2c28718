"""Views, jobs, and the execution of a job on a back end."""
