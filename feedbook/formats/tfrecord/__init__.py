"""TFRecord files of ``tf.train.Example``, encoded and decoded a column at a time."""
