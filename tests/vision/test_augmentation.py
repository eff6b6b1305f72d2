import numpy as np

from bpexp.vision.augmentation import augment_images


def test_copies_depend_on_seed_and_index_but_not_on_count(settings, digit_images):
    def augment(copy_count, seed):
        return augment_images(digit_images, copy_count, seed, settings)

    copies = augment(copy_count=2, seed=5)
    assert np.array_equal(copies, augment(copy_count=3, seed=5)[:2])
    assert not np.array_equal(copies[0], copies[1])
    assert not np.array_equal(copies, augment(copy_count=2, seed=6))
    assert augment(copy_count=0, seed=5).shape[:2] == (0, 10)


def test_copy_is_independent_of_other_images(settings, digit_images):
    same_first_image = np.concatenate([digit_images[:1], 255 * digit_images[:0:-1]])
    expected = augment_images(digit_images, copy_count=2, seed=0, settings=settings)
    actual = augment_images(same_first_image, copy_count=2, seed=0, settings=settings)
    assert np.array_equal(actual[:, 0], expected[:, 0])


def test_augmentation_preserves_class(settings, printed_digits, classify):
    images, labels = printed_digits
    (augmented_images,) = augment_images(images[::7], copy_count=1, seed=0, settings=settings)
    assert np.mean(classify(augmented_images).argmax(axis=1) == labels[::7]) > 0.97
