"""Makes the CPU behave as a GPU does, in the ways that the recorder can notice. Import it in a program.

The backward pass runs on one lasting worker thread, which inherits the caller's function modes but none of
its frames or thread-local state. And no tensor can be read in place, so every number comes through a read
that would wait for the device. `reads` counts those that the recorder makes.
"""

import collections
import os
import queue
import sys
import threading

import torch

reads = collections.Counter()  # by method

_run_backward = torch.autograd.graph._engine_run_backward
_workers = {}  # by process, as a fork has none


def _work(jobs, threads):
    torch.set_num_threads(threads)  # a new thread would take all cores, and sum in another order
    while True:
        call, modes, done = jobs.get()
        for mode in modes:
            torch._C._push_on_torch_function_stack(mode)
        try:
            outcome = [call(), None]
        except BaseException as error:
            outcome = [None, error]
        while torch._C._len_torch_function_stack():
            torch._C._pop_torch_function_stack()
        del call
        done.put(outcome)
        del outcome


def _on_worker_thread(*args, **kwargs):
    if os.getpid() not in _workers:
        jobs = queue.SimpleQueue()
        _workers[os.getpid()] = (
            jobs,
            threading.Thread(target=_work, args=[jobs, torch.get_num_threads()], daemon=True),
        )
        _workers[os.getpid()][1].start()
    jobs, worker = _workers[os.getpid()]
    if threading.current_thread() is worker or torch._C._are_functorch_transforms_active():
        return _run_backward(*args, **kwargs)
    done = queue.SimpleQueue()
    modes = torch.overrides._get_current_function_mode_stack()
    jobs.put((lambda: _run_backward(*args, **kwargs), modes, done))
    result, error = done.get()
    if error is not None:
        raise error
    return result


def count_reads():
    """It replaces methods of `Tensor`, which changes the names of the ops that the program calls them for."""

    def counting(name, method):
        def read(tensor, *args, **kwargs):
            reads[name] += sys._getframe(1).f_globals["__name__"].startswith("whygrad.")
            return method(tensor, *args, **kwargs)

        return read

    for name in ("item", "tolist", "cpu", "numpy", "__int__", "__float__", "__bool__"):
        setattr(torch.Tensor, name, counting(name, getattr(torch.Tensor, name)))


def fill_up(room=0):
    """Leaves the recorder scratch memory for only this many elements."""
    measuring = sys.modules["whygrad._torch.measure_on_device"]
    figures = measuring._figures

    def within_room(scratch, spare):
        if scratch.numel() > room:
            raise torch.OutOfMemoryError("out of memory")
        return figures(scratch, spare)

    measuring._figures = within_room


torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward = _on_worker_thread
if "whygrad._torch.measure" in sys.modules:
    sys.modules["whygrad._torch.measure"].elements_of = lambda tensor: None
