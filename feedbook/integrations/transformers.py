"""A Transformers ``Trainer`` that takes a `feedbook.Loader` as its ``train_dataset``."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import transformers

from feedbook.integrations.torch import Delivery
from feedbook.loader import Loader
from feedbook.loader.job import PADDING
from feedbook.loader.state import take_skips, write_state

_KEY = "feedbook"  # Under which the state is in a checkpoint's trainer_state.json.
_ACCUMULATED = "gradient_accumulation_steps"
_IGNORED = -100  # The label that Transformers' losses leave out.


class Trainer(transformers.Trainer):
    """``transformers.Trainer``, with the same arguments, for ``train_dataset=loader``.

    Checkpoints hold the loader's state, and ``resume_from_checkpoint`` continues from it on any
    number of processes with nothing replayed. The loader's ``global_batch_size`` takes the place of
    ``per_device_train_batch_size``. Keep ``gradient_accumulation_steps`` the same on a resume.

    A batch goes to the model as tensors, less the columns that the model does not take. If there is
    a ``data_collator``, or a tokenizer to make one from, it gets the batch's rows first. Rows that
    ``pad_last`` added get the label -100. Any other ``train_dataset`` works as usual.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if isinstance(self.eval_dataset, Loader):
            raise ValueError("Only train_dataset can be a Loader. Give eval_dataset as a dataset.")
        if isinstance(self.train_dataset, Loader):
            self.args.ignore_data_skip = False  # Skipping is free, and the step count needs it.
            self.add_callback(_KeepState(self.train_dataset))

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Loader):
            return super().get_train_dataloader()
        return _Feed(self.train_dataset, self)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, _Feed):  # The loader's state has put it there already.
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def num_examples(self, dataloader: Any) -> int:
        if isinstance(dataloader, _Feed):
            return dataloader.loader.rows
        return super().num_examples(dataloader)

    def get_total_train_batch_size(self, args: Any) -> int:
        if isinstance(self.train_dataset, Loader):
            return self.train_dataset.global_batch_size * args.gradient_accumulation_steps
        return super().get_total_train_batch_size(args)


class _Feed:
    """Stands in for the ``DataLoader``, which Accelerate would divide among the processes again."""

    def __init__(self, loader: Loader, trainer: Trainer) -> None:
        self.loader, self._collator = loader, trainer.data_collator
        self._trainer, self._is_past = trainer, False
        self._to_tensors = Delivery("cpu", ()).prepare
        self._wanted: set[str] | None = None
        if trainer.args.remove_unused_columns:
            model = trainer.accelerator.unwrap_model(trainer.model)
            model = model.get_base_model() if hasattr(model, "get_base_model") else model
            parameters = inspect.signature(model.forward).parameters
            self._wanted = {*parameters, *trainer.label_names, "label", "label_ids"}

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        return iter(()) if self._is_past else map(self._inputs, self.loader)

    def set_epoch(self, epoch: int) -> None:
        """The Trainer reckons its epoch from its steps, so after a skip it can lag behind."""
        self._is_past = self._trainer.state.global_step > 0 and epoch < self.loader.epoch
        if not self._is_past:
            self.loader.set_epoch(epoch)

    def _inputs(self, batch: Any) -> dict[str, Any]:
        if not isinstance(batch, Mapping):
            raise ValueError(f"The Trainer needs a dict as a batch, not a {type(batch).__name__}.")
        kept = batch.keys() if self._wanted is None else self._wanted
        inputs = {
            name: values for name, values in batch.items() if name in kept and name != PADDING
        }
        if self._collator is not transformers.default_data_collator:
            rows = zip(*inputs.values(), strict=True)
            inputs = dict(
                self._collator([dict(zip(inputs, map(_plain, row), strict=True)) for row in rows])
            )
        inputs = self._to_tensors(inputs)
        if "label" in inputs and "labels" not in inputs:
            inputs["labels"] = inputs.pop("label")
        for name in inputs.keys() & {"input_ids", "labels"}:
            if torch.is_tensor(inputs[name]) and not inputs[name].is_floating_point():
                inputs[name] = inputs[name].long()
        if PADDING in batch and (padding := torch.as_tensor(batch[PADDING])).any():
            _ignore_padding(inputs, padding)
        return inputs


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _ignore_padding(inputs: dict[str, Any], padding: torch.Tensor) -> None:
    """Other kinds of label have no way to be left out, so those rows count twice."""
    labels: Any = inputs.get("labels")
    if torch.is_tensor(labels) and not labels.is_floating_point():
        inputs["labels"] = labels.clone()  # It may be the same tensor as input_ids.
        inputs["labels"][padding.to(labels.device)] = _IGNORED


class _KeepState(transformers.TrainerCallback):
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.global_step:
            return
        if (saved := state.stateful_callbacks.get(_KEY)) is None:
            raise ValueError("The checkpoint has no loader's state. Another Trainer saved it.")
        self._load(saved)
        steps, accumulated = len(self._loader), args.gradient_accumulation_steps
        epoch, updates = divmod(state.global_step, -(-steps // accumulated))
        adds_up = epoch * steps + updates * accumulated == saved["epoch"] * steps + saved["step"]
        if not (adds_up or saved.get(_ACCUMULATED) == accumulated):  # Skips make a gap.
            raise ValueError(
                f"The checkpoint is at batch {saved['step']} of epoch {saved['epoch']}, which "
                f"{state.global_step} steps with gradient_accumulation_steps={accumulated} do not "
                "lead to. Resume with the value that it was saved with."
            )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        accumulated = {_ACCUMULATED: args.gradient_accumulation_steps}
        state.stateful_callbacks[_KEY] = self._loader.state_dict() | accumulated

    def _load(self, saved: dict[str, Any]) -> None:
        """The user cannot skip after this load, so what they skipped before it is kept."""
        saved, skips = take_skips(saved)
        for run in take_skips(self._loader.state_dict())[1].runs:
            skips = skips.adding(*run)
        self._loader.load_state_dict(write_state(saved, saved["epoch"], saved["step"], skips))
