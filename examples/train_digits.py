"""Trains the model in examples/digits, which reads the 8 by 8 images of handwritten digits in scikit-learn.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI repository, CC BY 4.0).
"""

from pathlib import Path

import keras
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    images = digits.images[..., None].astype("float32")
    train_images, test_images, train_labels, test_labels = train_test_split(images, digits.target, random_state=0)
    model = keras.Sequential(
        [
            keras.Input([8, 8, 1]),
            keras.layers.Conv2D(12, 3, padding="same"),
            keras.layers.BatchNormalization(),
            keras.layers.ReLU(),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dropout(0.2),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(train_images, train_labels, epochs=60, verbose=0)
    print(f"held-out accuracy: {model.evaluate(test_images, test_labels, verbose=0)[1]:.3f}")

    archive = keras.export.ExportArchive()
    archive.track(model)
    inputs = [tf.TensorSpec([None, 8, 8, 1], name="image")]
    archive.add_endpoint("serving_default", lambda image: {"probabilities": model(image)}, inputs)
    archive.write_out(str(Path(__file__).with_name("digits")), verbose=False)


if __name__ == "__main__":
    main()
