# yaml-language-server: $schema=../schema.json
# Fourteen tasks on five levels. `dagrun plan -f examples/levels.yml` shows them.
# Levels are only a view: task 7 starts when task 5 ends, whatever else of level 3 is still running.
.step: &step
  run: echo "任务 $DAGRUN_TASK 完成"

1: { <<: *step, name: 获取源码 }
2: { <<: *step, name: 生成代码, needs: 1 }
3: { <<: *step, name: 编译后端, needs: 1 }
4: { <<: *step, name: 编译前端, needs: 2 }
5: { <<: *step, name: 集成测试, needs: [3, 9] }
6: { <<: *step, name: 准备环境 }
7: { <<: *step, name: 构建镜像, needs: 5 }
8: { <<: *step, name: 部署服务, needs: [6, 7] }
9: { <<: *step, name: 创建数据库, needs: 6 }
10: { <<: *step, name: 安装浏览器, needs: 6 }
11: { <<: *step, name: 导入数据, needs: 9 }
12: { <<: *step, name: 录制脚本, needs: 10 }
13: { <<: *step, name: 界面测试, needs: [4, 10] }
14: { <<: *step, name: 性能测试, needs: [11, 12] }
