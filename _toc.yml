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
  - caption: Keep it correct
    chapters:
      - file: book/07-masks
        title: 7. Masks
      - file: book/08-labels-loss-generation
        title: 8. Labels, loss and generation
      - file: book/09-audio-images-boxes
        title: 9. Audio, images and boxes
  - caption: Make it fast
    chapters:
      - file: book/10-bucketing
        title: 10. Bucketing
      - file: book/11-packing
        title: 11. Packing
      - file: book/12-measure-it
        title: 12. Measure it
      - file: book/13-split-the-batch
        title: 13. Split the batch
      - file: book/14-streams-and-restarts
        title: 14. Streams and restarts
  - caption: Real jobs
    chapters:
      - file: book/15-chat-fine-tuning
        title: 15. Chat fine-tuning
      - file: book/16-translation-and-speech
        title: 16. Translation and speech
      - file: book/17-getting-predictions-out
        title: 17. Getting predictions back out
  - caption: Your own run
    chapters:
      - file: book/18-check-your-script
        title: 18. Check your training script
      - file: book/19-train-without-padding
        title: 19. Train without padding
      - file: book/your-own-work
        title: Your own work
  - caption: Reference
    chapters:
      - file: book/errors
      - file: book/cheat-sheet
      - file: book/models
      - file: book/api
        title: The API
      - file: book/workshop
      - file: book/instructor-notes
