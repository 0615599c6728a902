// A box hanging from a damped spring fixed to one of its corners, tumbling under gravity.
#include <Eigen/Dense>
#include <Eigen/Geometry>
#include <cmath>

using Eigen::AngleAxisd;
using Eigen::Matrix3d;
using Eigen::Quaterniond;
using Eigen::Vector3d;

struct State {
  Vector3d position, velocity;
  Quaterniond orientation;
  Vector3d omega;  // in the body frame
};

struct Body {
  double mass;
  Matrix3d inertia;
  Vector3d corner;

  Body(double m, const Vector3d &sides) : mass(m), corner(0.5 * sides) {
    const Vector3d s2 = sides.array().square();
    inertia = (m / 12.0 * (Vector3d::Constant(s2.sum()) - s2)).asDiagonal();
    // Two light fittings on opposite corners, by the parallel-axis theorem.
    inertia += 0.1 * m * (corner.squaredNorm() * Matrix3d::Identity() - corner * corner.transpose());
    mass *= 1.1;
  }
};

static Quaterniond exp_map(const Vector3d &v) {
  const double angle = v.norm();
  if (angle < 1e-12) return Quaterniond(1.0, 0.5 * v.x(), 0.5 * v.y(), 0.5 * v.z()).normalized();
  return Quaterniond(AngleAxisd(angle, v / angle));
}

// One step of semi-implicit Euler.
static void step(State &s, const Body &body, double stiffness, double damping, double dt) {
  const Vector3d gravity(0.0, 0.0, -9.81), anchor(0.0, 0.0, 1.5);
  const double rest_length = 0.8;
  const Matrix3d R = s.orientation.toRotationMatrix();
  const Vector3d d = anchor - (s.position + R * body.corner);
  const Vector3d n = d.normalized();
  const Vector3d corner_velocity = s.velocity + R * s.omega.cross(body.corner);
  const Vector3d force = (stiffness * (d.norm() - rest_length) - damping * corner_velocity.dot(n)) * n;
  const Vector3d torque = body.corner.cross(s.orientation.conjugate() * force);

  s.velocity += dt * (gravity + force / body.mass);
  s.omega += dt * body.inertia.ldlt().solve(torque - s.omega.cross(body.inertia * s.omega));
  s.position += dt * s.velocity;
  s.orientation = (s.orientation * exp_map(dt * s.omega)).normalized();
}

// x holds 12 numbers: initial velocity (3), initial angular velocity (3), side lengths (3), mass,
// spring stiffness and damping. For example, with steps = 100:
//   x = {0.3, -0.2, 0.1, 1.0, 2.0, -0.5, 0.6, 0.4, 0.25, 1.5, 30.0, 0.8}
double loss(const double *x, int steps) {
  const Eigen::Map<const Eigen::Matrix<double, 12, 1>> p(x);
  const Body body(p[9], p.segment<3>(6));
  State s{Vector3d::Zero(), p.head<3>(), Quaterniond::Identity(), p.segment<3>(3)};
  const double dt = 0.005;

  double spin = 0.0;
  for (int i = 0; i < steps; ++i) {
    step(s, body, p[10], p[11], dt);
    spin += 0.5 * dt * s.omega.dot(body.inertia * s.omega);
  }

  const Quaterniond target(AngleAxisd(M_PI / 3, Vector3d::UnitY()));
  const double miss = s.orientation.angularDistance(target);
  return (s.position - Vector3d(0.2, 0.0, -0.1)).squaredNorm() + miss * miss + 0.1 * spin;
}
