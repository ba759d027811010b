format: jb-book
root: book/index
parts:
  - caption: From error to batch
    chapters:
      - file: book/01-stack-error
        title: 1. The stack error
      - file: book/02-zero-pad-collate
        title: 2. A zero-pad collate_fn
      - file: book/03-collators-that-pickle
        title: 3. Collators that pickle
      - file: book/04-data-collator-with-padding
        title: 4. DataCollatorWithPadding
      - file: book/05-lightning-datamodule
        title: 5. A Lightning DataModule
      - file: book/06-tf-data-padded-batch
        title: 6. tf.data and padded_batch
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/workshop
