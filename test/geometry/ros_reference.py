"""A program for the system's Python: a pickled call in, what ROS's own code gives out."""

import pickle
import sys

import image_geometry
import rospy
import tf2_py
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo


def lookups(transforms, queries):
    """tf2's position and quaternion for each query, or None where it refuses."""
    buffer, results = tf2_py.BufferCore(rospy.Duration(1000)), []
    for fields, static in transforms:
        stamp = rospy.Time(fields.header.stamp.sec, fields.header.stamp.nanosec)
        message = TransformStamped(None, fields.child_frame_id, fields.transform)
        message.header.frame_id, message.header.stamp = fields.header.frame_id, stamp
        (buffer.set_transform_static if static else buffer.set_transform)(message, 'test')
    for target, source, stamp in queries:
        try:
            found = buffer.lookup_transform_core(target, source, rospy.Time(0, stamp)).transform
        except tf2_py.TransformException:
            results.append(None)
        else:
            t, q = found.translation, found.rotation
            results.append(((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)))
    return results


def rays(info, pixels):
    """For each raw pixel: its rectified pixel, and that one's ray."""
    model = image_geometry.PinholeCameraModel()
    fields = {name.upper(): getattr(info, name) for name in 'dkrp'}
    model.fromCameraInfo(CameraInfo(width=info.width, height=info.height, roi=info.roi, **fields))
    rectified = [tuple(map(float, model.rectifyPoint(pixel))) for pixel in pixels]
    return [(pixel, tuple(map(float, model.projectPixelTo3dRay(pixel)))) for pixel in rectified]


if __name__ == '__main__':
    name, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump({'lookups': lookups, 'rays': rays}[name](*arguments), sys.stdout.buffer)
