# Orders our work among dpctl's and dpnp's, through dpctl's record of each queue's pending work.


@cython.final
cdef class PendingWork:
    """At exit dpctl waits on its records without the GIL, so they are left alone from then on."""

    cdef object managers, in_use
    cdef bint is_exiting
    cdef bint takes_single_events  # after dpctl 0.22, where adding a pair warns

    def __init__(self, order_managers, some_queue, finished_event):
        self.managers, self.in_use = order_managers, threading.RLock()
        if some_queue is not None:
            self.takes_single_events = hasattr(order_managers[some_queue], "add_event")
            self.add_event([some_queue], finished_event)
        atexit.register(self.stop)  # it runs before dpctl's, which was registered earlier

    cpdef list events_on(self, list queues):
        with self.in_use:
            if self.is_exiting:
                return [queue.submit_barrier() for queue in queues]
            return [event for queue in queues for event in self.managers[queue].submitted_events]

    cdef int add_event(self, list queues, event) except -1:
        with self.in_use:
            for queue in () if self.is_exiting else queues:  # calls then end before they return
                if self.takes_single_events:
                    self.managers[queue].add_event(event)
                else:
                    self.managers[queue].add_event_pair(event, event)
        return 0

    cdef int forget_idle_queues(self) except -1:
        with self.in_use:
            if not self.is_exiting:
                imported("blas_ext._sycl.private_interfaces").forget_idle_queues(self.managers)
        return 0

    def stop(self):
        if not imported("blas_ext._sycl").runtime_lost_in_fork:  # where the lock's holder is gone
            with self.in_use:
                self.is_exiting = True
