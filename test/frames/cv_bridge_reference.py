"""A program for the system's Python: pickled messages in, cv_bridge's pickled RGB bytes out."""

import pickle
import sys

import cv_bridge

if __name__ == '__main__':
    bridge, results = cv_bridge.CvBridge(), []
    for message in pickle.load(sys.stdin.buffer):
        is_compressed = hasattr(message, 'format')
        to_cv2 = bridge.compressed_imgmsg_to_cv2 if is_compressed else bridge.imgmsg_to_cv2
        results.append(to_cv2(message, 'rgb8').tobytes())
    pickle.dump(results, sys.stdout.buffer)
