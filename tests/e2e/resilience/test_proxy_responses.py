"""A proxy between the controller and the API server sends its own response."""

import pytest

from framework.polling import wait_until


@pytest.mark.parametrize(("method", "code"), [("DELETE", 404), ("DELETE", 200), ("POST", 200), ("PATCH", 200)])
@pytest.mark.without_controller
def test_html_response_is_not_treated_as_the_result_of_a_write(env, method, code):
    intercepted = []
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(3)
    eds = env.deploy_eds()

    def respond_with_html(request):
        if request.method != method or request.resource not in ("pods", "extendeddaemonsets"):
            return request.forward()
        intercepted.append(request)
        return request.respond(code, {"Content-Type": "text/html"}, b"<html>Please sign in</html>")

    proxy.handler = respond_with_html
    eds.update_template("agent:2")
    wait_until(
        "a retry of the request", lambda: intercepted and intercepted[-1].received_at - intercepted[0].received_at > 0.9
    )
    assert not eds.deleted_pod_uids and len(intercepted) < 10
    proxy.reset_handler()
    eds.wait_for_rollout("agent:2", 3)
